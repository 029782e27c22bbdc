#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_RECLAIMER_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_RECLAIMER_H_

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/journal/journal.h"
#include "privileged-helper/lending/borrowing_nodes.h"
#include "privileged-helper/lending/child_leases.h"
#include "privileged-helper/lending/device_leases.h"
#include "privileged-helper/lending/leases.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// Ends leases: at the borrower's wish, at root's, or because their node has
// died or their time is up. Safe from any thread.
class Reclaimer {
 public:
  struct Books {
    Journal<v1::LeaseRecord>* journal;
    DeviceLeases* leases;
    Journal<v1::LeaseRecord>* child_journal;
    ChildLeases* children;
  };

  Reclaimer(Books books, LendingParts parts, ChangeSignal* changes)
      : books_(books), parts_(parts), changes_(changes) {}

  // These two are Lender's.
  absl::Status GiveBack(const Caller& caller,
                        const v1::GiveBackRequest& request);
  absl::Status Revoke(const std::string& lease_id, const NetNamespace& source);

  // Looks at every lease. For one thread at a time.
  void Sweep();

  // Needs the record's lock. The result is unset once the lease has ended.
  absl::StatusOr<std::optional<v1::LeaseRecord>> ReconcileAndGet(
      v1::LeaseRecord record) const;

  // Waits a few seconds at most, while the user's device is on its way home.
  void AwaitReturn(uid_t uid, const std::string& device_id);

  // Sets the alarm for its end.
  void WatchReservation(const v1::LeaseRecord& record);

  void set_reservation_time(absl::Duration time) {
    reservation_seconds_ = absl::ToInt64Seconds(time);
    parts_.timer->Ring();
  }

 private:
  bool IsItsNode(const Caller& caller, const v1::LeaseRecord& record) const;
  absl::Status GiveBackChild(const Caller& caller,
                             const v1::GiveBackRequest& request);
  // These need the record's lock. `source` may be null, or another namespace
  // than the borrower's.
  absl::Status BringHome(v1::LeaseRecord record, const NetNamespace* source,
                         bool end_lease) const;
  absl::Status SweepDevice(const std::string& device_id);
  absl::Status SweepChild(const std::string& key);
  absl::Time EndOfReservation(const v1::LeaseRecord& record) const;

  const Books books_;
  const LendingParts parts_;
  ChangeSignal* changes_;
  std::atomic<int64_t> reservation_seconds_ =
      std::numeric_limits<int64_t>::max();
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_RECLAIMER_H_
