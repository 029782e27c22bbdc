#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_RESTORER_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_RESTORER_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/unique_fd.h"
#include "privileged-helper/lending/leases.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// Takes a lease from "no longer with its borrower" to its end. No step waits:
// each sets the timer for another Advance. The caller holds the record's lock.
//
//   The link is                     So
//   here or unbound, owed a reset   RESETTING, until its driver is bound
//   here                            restored; RESTORING while that fails
//   on its way, by the kernel       RETURNING, for kArrivalTime
//   virtual, and died               made again if it can be, else ended
//   unplugged, or replaced          ended
//   nowhere                         LOST, until it turns up
class Restorer {
 public:
  Restorer(LeaseJournal* journal, LendingParts parts)
      : journal_(journal), parts_(std::move(parts)) {}

  // Keeps the eBPF programs of the record's snapshot loaded until it is
  // restored.
  void HoldProgramsOf(const v1::LeaseRecord& record);

  absl::Status Advance(v1::LeaseRecord record, bool namespace_lives);

  // Has the next Advance try again, however recent the last failure.
  void RetryNow(const v1::LeaseRecord& record) {
    ProgressOf(record).retry_at = absl::InfinitePast();
  }

  // Ends the lease of a device that is not restored.
  absl::Status Drop(const v1::LeaseRecord& record);

  // The record's link, if the last scan has found it here.
  std::optional<v1::Link> FindAtHome(const v1::LeaseRecord& record) const;

 private:
  // A restore's in-memory state, which the journal need not or cannot hold.
  struct Progress {
    // The link's eBPF programs. They are lost if we restart during the lease.
    std::vector<UniqueFd> programs;
    // When the wait for the link began.
    absl::Time since = absl::InfinitePast();
    // When the link was first seen at home.
    absl::Time arrived = absl::InfiniteFuture();
    Backoff backoff{absl::Milliseconds(100), absl::Minutes(1)};
    absl::Time retry_at = absl::InfinitePast();
    absl::Time first_failure = absl::InfiniteFuture();
    bool lacks_its_name = false;
  };

  void Forget(const v1::LeaseRecord& record);
  Progress& ProgressOf(const v1::LeaseRecord& record);
  bool IsDue(const v1::LeaseRecord& record);
  bool IsUdevBusy(const v1::LeaseRecord& record, int index);
  absl::Status Restore(v1::LeaseRecord record, int index);
  absl::Status LookFor(v1::LeaseRecord record, bool namespace_lives);
  absl::Status Remake(v1::LeaseRecord record);
  void RetryLater(v1::LeaseRecord* record, v1::Lease::State state,
                  absl::string_view problem);
  absl::Status Finish(v1::LeaseRecord record);
  absl::Status End(const v1::LeaseRecord& record, const std::string& why);

  LeaseJournal* journal_;
  const LendingParts parts_;
  absl::Mutex mutex_;
  // By the record's key. Each entry belongs to whoever holds that record's
  // lock.
  std::map<std::string, Progress> progress_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_RESTORER_H_
