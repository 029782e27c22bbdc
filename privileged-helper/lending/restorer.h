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
#include "privileged-helper/journal/journal.h"
#include "privileged-helper/lending/function_reset.h"
#include "privileged-helper/lending/leases.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// Takes a lease from "no longer with its borrower" to its end. No step waits:
// it sets the timer, and is called again. The caller holds the record's lock.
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
  // `sysctls` is where /proc/sys/net is mounted.
  Restorer(Journal<v1::LeaseRecord>* journal, LendingParts parts,
           std::string sysctls)
      : journal_(journal), parts_(parts), sysctls_(std::move(sysctls)) {}

  // Keeps the eBPF programs of the record's snapshot loaded until it is
  // restored.
  void Expect(const v1::LeaseRecord& record);

  absl::Status Advance(v1::LeaseRecord record, bool namespace_lives);

  // Resets the PCI function, which takes its link from any borrower.
  absl::Status StartReset(v1::LeaseRecord* record);

  // For a lease with a problem. Tries once more to restore it, and ends the
  // lease either way, unless its driver is at work.
  absl::Status Abandon(v1::LeaseRecord record);

  // By the last scan.
  std::optional<v1::Link> FindAtHome(const v1::LeaseRecord& record) const;

 private:
  // What the journal need not or cannot hold.
  struct Progress {
    // These are lost if we restart during the lease.
    std::vector<UniqueFd> programs;
    std::optional<FunctionReset> reset;
    // When the reset or the wait for the link began.
    absl::Time since = absl::InfinitePast();
    // When the link was first seen at home.
    absl::Time arrived = absl::InfiniteFuture();
    Backoff backoff{absl::Milliseconds(100), absl::Minutes(1)};
    absl::Time retry_at = absl::InfinitePast();
    absl::Time first_failure = absl::InfiniteFuture();
    bool lacks_its_name = false;
  };

  Progress& ProgressOf(const v1::LeaseRecord& record);
  // Whether the caller may go on.
  bool FollowReset(v1::LeaseRecord* record);
  bool IsDue(const v1::LeaseRecord& record);
  bool IsUdevBusy(const v1::LeaseRecord& record, int index);
  absl::Status Restore(v1::LeaseRecord record, int index);
  absl::Status LookFor(v1::LeaseRecord record, bool namespace_lives);
  absl::Status Remake(v1::LeaseRecord record);
  void RetryLater(v1::LeaseRecord* record, v1::Lease::State state,
                  absl::string_view problem);
  absl::Status Finish(v1::LeaseRecord record);
  absl::Status End(const v1::LeaseRecord& record, const std::string& why);
  void Forget(const v1::LeaseRecord& record);

  Journal<v1::LeaseRecord>* journal_;
  const LendingParts parts_;
  const std::string sysctls_;
  absl::Mutex mutex_;
  // By the record's key. Each entry belongs to whoever holds that record's
  // lock.
  std::map<std::string, Progress> progress_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_RESTORER_H_
