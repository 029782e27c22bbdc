#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LEASES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LEASES_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/journal/journal.h"
#include "privileged-helper/lending/borrowing_nodes.h"
#include "privileged-helper/lending/device_monitor.h"
#include "privileged-helper/lending/held_namespaces.h"
#include "privileged-helper/lending/sweep_timer.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {

std::vector<v1::Lease> LeasesOf(const Journal<v1::LeaseRecord>& journal);

// One key, or none.
std::vector<std::string> KeysOfLease(const Journal<v1::LeaseRecord>& journal,
                                     const std::string& lease_id);

// What the snapshots of other leases than `own` know of the routes.
v1::LinkSnapshot RoutesOfOthers(const Journal<v1::LeaseRecord>& journal,
                                const v1::LeaseRecord& own);

// Saves a change of state as progress, which a restart can work out again.
void SetState(Journal<v1::LeaseRecord>* journal, v1::LeaseRecord* record,
              v1::Lease::State state);

// A pod's namespace often has an id before we can give it one, and the kernel
// hands that to the next pod, along with its inode. So a record with such an id
// gets one that means no namespace, unless its inode is among the `living`.
void DisownReusedIds(const std::set<uint64_t>& living,
                     Journal<v1::LeaseRecord>* journal);

bool BelongsTo(const v1::Lease& lease, uid_t uid, const v1::LeaseKey& key);

absl::Status LostError();

// What the two kinds of lease share.
struct LendingParts {
  DeviceMonitor* monitor;
  BorrowingNodes* nodes;
  HeldNamespaces* held;
  SweepTimer* timer;

  // Holds `borrower` open for the record, if its node is known: only that
  // node's death would make us let go.
  absl::Status Hold(const v1::LeaseRecord& record,
                    const NetNamespace& borrower) const;

  bool HasLostItsNode(const v1::LeaseRecord& record) const {
    return record.has_node() && !nodes->Lives(record.node());
  }
};

// A link reaches the host a moment after its namespace has lost its id, and
// some seconds after its driver is bound.
inline constexpr absl::Duration kArrivalTime = absl::Seconds(15);

// A lease as it starts, with an id of its own.
v1::Lease NewLease(uid_t uid, const v1::LeaseKey& key,
                   const v1::NetDevice& device);

// "lab0 (uid 1000, lease 5f0c1a2b)", for the log.
std::string DescribeLease(const v1::Lease& lease);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LEASES_H_
