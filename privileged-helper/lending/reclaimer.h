#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_RECLAIMER_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_RECLAIMER_H_

#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/lending/child_leases.h"
#include "privileged-helper/lending/device_leases.h"
#include "privileged-helper/lending/leases.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
namespace drawbridge {

// The two kinds of lease, each with its journal.
struct LeaseStores {
  LeaseJournal* journal;
  DeviceLeases* devices;
  LeaseJournal* child_journal;
  ChildLeases* children;
};

// Ends leases at their borrower's wish or when their time is up, and keeps the
// rest in line with the kernel. Safe from any thread.
class Reclaimer {
 public:
  Reclaimer(LeaseStores stores, LendingParts parts)
      : stores_(stores), parts_(std::move(parts)) {}

  absl::StatusOr<GiveBackResult> GiveBack(const Caller& caller,
                                          const v1::GiveBackRequest& request);

  // Looks at every lease. For one thread at a time.
  void Sweep();

  // One lease's turn in a sweep: calls `work` under the record's lock. If a
  // call is working on the lease, or `work` fails, another sweep follows soon.
  void SweepOne(LeaseJournal* journal, const std::string& key,
                absl::FunctionRef<absl::Status(v1::LeaseRecord)> work) const;

  // Needs the record's lock. The result is unset once the lease has ended.
  absl::StatusOr<std::optional<v1::LeaseRecord>> ReconcileAndGet(
      v1::LeaseRecord record) const;

  // Takes a whole device back from the namespace that is held for it, or else
  // from `source`, which may be null. Needs the record's lock.
  absl::StatusOr<GiveBackResult> BringHome(v1::LeaseRecord record,
                                           const NetNamespace* source,
                                           bool end_lease) const;

  // Sets the timer for the reservation's end.
  void WatchReservation(const v1::LeaseRecord& record);

  // Reservations do not expire until this is set.
  void set_reservation_time(absl::Duration time) {
    reservation_seconds_ = absl::ToInt64Seconds(time);
    parts_.timer->Schedule();
  }

 private:
  absl::StatusOr<GiveBackResult> GiveBackChild(
      const Caller& caller, const v1::GiveBackRequest& request) const;
  absl::Status SweepDevice(v1::LeaseRecord record);
  absl::Time EndOfReservation(const v1::LeaseRecord& record) const;

  const LeaseStores stores_;
  const LendingParts parts_;
  std::atomic<int64_t> reservation_seconds_ =
      std::numeric_limits<int64_t>::max();
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_RECLAIMER_H_
