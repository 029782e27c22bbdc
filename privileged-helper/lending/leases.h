#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LEASES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LEASES_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "inventory/device_inventory.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/journal/journal.h"
#include "privileged-helper/lending/safeguards.h"
#include "privileged-helper/lending/sweep_timer.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/terms.h"

namespace drawbridge {

using LeaseJournal = Journal<v1::LeaseRecord>;

std::vector<v1::Lease> LeasesOf(const LeaseJournal& journal);

// The lease of the record `key`, without a copy of its snapshot.
std::optional<v1::Lease> FindLease(const LeaseJournal& journal,
                                   const std::string& key);

// What the snapshots of other leases than `own` know of the routes.
v1::LinkSnapshot RoutesOfOthers(const LeaseJournal& journal,
                                const v1::LeaseRecord& own);

// Sets the state and saves it best-effort: a restart can work it out again.
void SetState(LeaseJournal* journal, v1::LeaseRecord* record,
              v1::Lease::State state);

bool BelongsTo(const v1::Lease& lease, uid_t uid, const v1::LeaseKey& key);

bool IsSameNode(const v1::NodeIdentity& a, const v1::NodeIdentity& b);

absl::Status LostError(bool is_child = false);

// Who is asking.
struct Caller {
  uid_t uid = 0;
  // The namespace that the caller asks from. Reserve does not use it.
  const NetNamespace* origin = nullptr;
  // The node that the caller speaks for, if it is known.
  std::optional<v1::NodeIdentity> node;
};

enum class GiveBackResult {
  // The device has left its borrower, though it may not be restored yet.
  kReturned,
  // The caller has no such lease.
  kNoLease,
  // The link is nowhere to be found, and its lease stays.
  kLost,
};

// What DeviceLeases and ChildLeases work with. Every part must outlive them.
struct LendingParts {
  DeviceInventory* inventory;
  SweepTimer* timer;
  Safeguards* safeguards;
  // Where /proc/sys/net is mounted.
  std::string sysctls;
  // False where the only borrower keeps its own record of what it has reserved.
  bool stores_reservations = true;
};

// How long to wait for a link. It reaches the host a moment after its namespace
// has lost its id, or some seconds after its driver is bound.
inline constexpr absl::Duration kArrivalTime = absl::Seconds(15);

// A lease as it starts, with an id of its own; or the renewal of `old`.
v1::Lease NewLease(uid_t uid, const v1::LeaseKey& key,
                   const v1::NetDevice& device, const Terms& terms,
                   const v1::Lease* old = nullptr);

// "lab0 (uid 1000, lease 5f0c1a2b, job 42)", for the log.
std::string DescribeLease(const v1::Lease& lease);

// Adds a MAC that the lent link is seen with. False if that is nothing new.
bool NoteMac(const std::string& mac, v1::Lease* lease);

// Logs the start of the lease's loan.
void LogLoan(const v1::Lease& lease);

// Logs the end of the lease's loan, if it has one, and archives it.
void EndLoan(const char* verb, v1::Lease lease, Safeguards* safeguards);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LEASES_H_
