#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_CHILD_LEASES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_CHILD_LEASES_H_

#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/lending/leases.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/terms.h"

namespace drawbridge {

// Makes children of this namespace's links in borrowers' namespaces, and
// deletes them. A child never comes home, so its lease ends with it.
class ChildLeases {
 public:
  ChildLeases(LeaseJournal* journal, LendingParts parts)
      : journal_(journal), parts_(std::move(parts)) {}

  // Makes the child for the caller. The request must have been admitted.
  absl::StatusOr<v1::Lease> Lend(const Caller& caller,
                                 const v1::LendRequest& request,
                                 const v1::NetDevice& parent,
                                 const Terms& terms);

  // The record key of a child that is lent into `borrower`.
  static std::string RecordKey(const v1::LeaseKey& key,
                               const NetNamespace& borrower);

  // Deletes the child, and ends its lease. Needs the record's lock.
  absl::StatusOr<GiveBackResult> Delete(const std::string& key);
  // Brings the record into line with where the child is, by the table in
  // transitions.h. The result is unset once the lease has ended. Needs the
  // record's lock. With `was_made`, a missing child counts as moved by its
  // borrower.
  absl::StatusOr<std::optional<v1::LeaseRecord>> ReconcileAndGet(
      const std::string& key, bool was_made = false);

 private:
  // The kernel moves an IPoIB child here when its namespace dies. True once the
  // child is deleted, or no longer expected.
  absl::StatusOr<bool> DeleteOnArrival(NetlinkSocket* socket,
                                       v1::LeaseRecord* record);

  LeaseJournal* journal_;
  const LendingParts parts_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_CHILD_LEASES_H_
