#ifndef DRAWBRIDGE_BASE_CHANGE_SIGNAL_H_
#define DRAWBRIDGE_BASE_CHANGE_SIGNAL_H_

#include <cstdint>
#include <stop_token>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace drawbridge {

// Wakes the threads that follow some state. It counts changes, so none is
// missed between a look at the state and the next wait.
class ChangeSignal {
 public:
  void Notify();

  // Waits until the count differs from `*seen`, and stores it there. False on a
  // time-out or a stop. A `*seen` of 0 returns at once.
  bool Wait(uint64_t* seen, absl::Duration timeout,
            const std::stop_token& stop = {});

 private:
  absl::Mutex mutex_;
  uint64_t count_ ABSL_GUARDED_BY(mutex_) = 1;
};

// False if stopped before the time was up.
bool SleepUnlessStopped(absl::Duration duration, const std::stop_token& stop);

// Delays that double up to a limit, each with up to a quarter added at random.
class Backoff {
 public:
  Backoff(absl::Duration first, absl::Duration limit)
      : first_(first), limit_(limit), next_(first) {}

  absl::Duration Next();
  void Reset() { next_ = first_; }

 private:
  absl::Duration first_;
  absl::Duration limit_;
  absl::Duration next_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_CHANGE_SIGNAL_H_
