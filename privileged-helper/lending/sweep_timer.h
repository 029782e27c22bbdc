#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_SWEEP_TIMER_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_SWEEP_TIMER_H_

#include <stop_token>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/unique_fd.h"
namespace drawbridge {

// Says when the leases are to be looked at again, so that nothing has to poll.
// Safe from any thread.
class SweepTimer {
 public:
  SweepTimer();

  void Schedule() { ScheduleAt(absl::InfinitePast()); }

  // Only the earliest time is kept, so each sweep sets the later ones again.
  void ScheduleAt(absl::Time time);

  // Fires once, when `fd` is readable.
  void ScheduleOn(int fd) const;

  // Waits until the timer fires. False if stopped first. For one thread.
  bool Wait(const std::stop_token& stop);

 private:
  absl::Time due() const;
  bool HasRung();

  // An epoll set of `reset_` and the descriptors of ScheduleOn.
  UniqueFd events_;
  // An eventfd that tells of a new `due_`.
  UniqueFd reset_;
  mutable absl::Mutex mutex_;
  absl::Time due_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_SWEEP_TIMER_H_
