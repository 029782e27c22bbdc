#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_CHILD_LEASES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_CHILD_LEASES_H_

#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/journal/journal.h"
#include "privileged-helper/lending/borrowing_nodes.h"
#include "privileged-helper/lending/leases.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// Makes children of this namespace's links in borrowers' namespaces, and
// deletes them. A child never comes home, so its lease ends with it.
class ChildLeases {
 public:
  // `sysctls` is where /proc/sys/net is mounted.
  ChildLeases(Journal<v1::LeaseRecord>* journal, LendingParts parts,
              std::string sysctls)
      : journal_(journal), parts_(parts), sysctls_(std::move(sysctls)) {}

  // The request must have been admitted.
  absl::StatusOr<v1::Lease> Lend(const Caller& caller,
                                 const v1::LendRequest& request,
                                 const v1::NetDevice& parent, bool is_trusted);

  // The record's key, if the child was lent into `borrower`.
  static std::string RecordKey(const v1::LeaseKey& key,
                               const NetNamespace& borrower);

  // These need the record's lock. DataLoss if the child is out of reach.
  absl::Status Delete(const std::string& key);
  // Ends the lease of a child that has died. The result is unset then.
  // `was_made` says that a child which is not there has been moved on.
  absl::StatusOr<std::optional<v1::LeaseRecord>> ReconcileAndGet(
      const std::string& key, bool was_made = false);

 private:
  // The kernel sends an IPoIB child to us when its namespace dies. True once it
  // is deleted, or no longer expected.
  absl::StatusOr<bool> DeleteOnArrival(NetlinkSocket* socket,
                                       v1::LeaseRecord* record);

  Journal<v1::LeaseRecord>* journal_;
  const LendingParts parts_;
  const std::string sysctls_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_CHILD_LEASES_H_
