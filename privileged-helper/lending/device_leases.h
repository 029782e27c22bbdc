#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_LEASES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_LEASES_H_

#include <optional>
#include <set>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/restorer.h"
#include "privileged-helper/restore/sysctl_cache.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// Moves a lease's device out and home again, writing each step down first. The
// caller holds the record's lock. Where a lease ends, its record is erased.
//
//   RESERVED -> LENDING -> LENT -> RETURNING -> see Restorer
class DeviceLeases {
 public:
  DeviceLeases(LeaseJournal* journal, const LendingParts& parts)
      : journal_(journal), parts_(parts), restorer_(journal, parts) {}

  // Lends a RESERVED device. After a failure, the record says whether part of
  // the device has left. Aborted, with nothing moved, if the device is no
  // longer as the last scan showed it.
  absl::Status Send(v1::LeaseRecord record, const NetNamespace& target,
                    const v1::LendRequest& request);

  // From LENT: moves the device home, and reconciles. `source` must be the
  // namespace that it was lent into.
  absl::Status Fetch(v1::LeaseRecord record, const NetNamespace& source);

  // Brings a record into line with where its link really is. This is also how a
  // kill at any step is repaired.
  //
  //   State                  Observation                  Action
  //   RESERVED               any                          none
  //   LENDING, LENT,         the borrower's namespace     mark it LENT
  //     RETURNING, LOST        has the link or the
  //                            RDMA device
  //   the same               it has neither, or has died  Restorer::Advance
  //   RESETTING, RESTORING   any                          Restorer::Advance
  absl::Status Reconcile(v1::LeaseRecord record);

  // Marks the parts of a device that the kernel has refused to move. For most
  // devices, such a refusal is the only way to find out.
  void MarkImmovable(v1::NetDevice* device) const;

  Restorer* restorer() { return &restorer_; }

 private:
  // Takes the snapshot, and saves the record as LENDING. Returns as
  // Safeguards::PrepareFunction does.
  absl::StatusOr<std::optional<v1::VfState>> Prepare(
      NetlinkSocket* socket, const NetNamespace& target,
      const v1::LendRequest& request, v1::LeaseRecord* record);
  absl::Status Move(NetlinkSocket* socket, const v1::LeaseRecord& record,
                    const NetNamespace& target);
  absl::StatusOr<std::optional<v1::Link>> FindLent(
      NetlinkSocket* socket, const v1::LeaseRecord& record) const;

  LeaseJournal* journal_;
  const LendingParts parts_;
  Restorer restorer_;
  SysctlCache sysctls_{parts_.sysctls};
  // Held from reading the other leases' routes until this lease is saved. A
  // link that left in between would take shared routes that this snapshot
  // lacks.
  absl::Mutex snapshot_mutex_;
  mutable absl::Mutex mutex_;
  // What the kernel has refused to move: links by index, RDMA devices by name.
  std::set<int> immovable_links_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> immovable_rdma_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_LEASES_H_
