#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_CHILD_LOANS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_CHILD_LOANS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/change_signal.h"
#include "privileged-helper/journal/journal.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// Makes children of this namespace's links in borrowers' namespaces, and
// deletes them. A child never comes home, so its lease ends with it. Safe from
// any thread.
class ChildLoans {
 public:
  explicit ChildLoans(ChangeSignal* changes) : journal_(changes) {}

  absl::Status Open(const std::string& folder) { return journal_.Open(folder); }

  std::vector<v1::Lease> Leases() const;

  // The request must have been admitted.
  absl::StatusOr<v1::Lease> Lend(uid_t uid, const v1::LendRequest& request,
                                 const v1::Device& parent,
                                 const NetNamespace& target);

  // NotFound unless it was lent into `source`; DataLoss if it has left that.
  absl::Status GiveBack(const v1::LeaseKey& key, const NetNamespace& source);

  // NotFound if no child has that lease.
  absl::Status Revoke(const std::string& lease_id);

  // Ends the leases of children whose namespaces have died.
  void Sweep();

 private:
  // These need the record's lock. The result is unset once the lease has ended.
  // `was_made` says that a child which is not there has been moved on.
  absl::StatusOr<std::optional<v1::LeaseRecord>> Reconciled(
      NetlinkSocket* socket, const std::string& key, bool was_made = false);
  absl::Status Delete(const std::string& key);

  Journal<v1::LeaseRecord> journal_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_CHILD_LOANS_H_
