#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_SWEEP_TIMER_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_SWEEP_TIMER_H_

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/unique_fd.h"

namespace drawbridge {

// Says when leases are to be looked at again, so that nothing has to poll. Safe
// from any thread.
class SweepTimer {
 public:
  SweepTimer();

  void Ring() { RingAt(absl::InfinitePast()); }
  // Only the earliest time is kept, so whoever hears it sets the later ones
  // again.
  void RingAt(absl::Time time);
  // Rings once, when `fd` is readable.
  void RingOn(int fd) const;

  // For the one thread that listens. It waits for `fd`, until `due` at most,
  // and then asks HasRung.
  int fd() const { return events_.get(); }
  absl::Time due() const;
  bool HasRung();

 private:
  // An epoll set, with `reset_` among its members.
  UniqueFd events_;
  UniqueFd reset_;
  mutable absl::Mutex mutex_;
  absl::Time due_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_SWEEP_TIMER_H_
