#include "base/change_signal.h"

#include <algorithm>
#include <cstdint>
#include <stop_token>
#include <utility>

#include "absl/random/random.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "absl/time/time.h"

namespace drawbridge {

void ChangeSignal::Notify() {
  absl::MutexLock lock(&mutex_);
  ++count_;
}

bool ChangeSignal::Wait(uint64_t* seen, absl::Duration timeout,
                        const std::stop_token& stop) {
  // Releasing the mutex makes waiters test their conditions again.
  std::stop_callback wake(stop, [this] { absl::MutexLock lock(&mutex_); });
  absl::MutexLock lock(&mutex_);
  auto ready = [&] { return count_ != *seen || stop.stop_requested(); };
  if (!mutex_.AwaitWithTimeout(absl::Condition(&ready), timeout) ||
      stop.stop_requested())
    return false;
  *seen = count_;
  return true;
}

bool SleepUnlessStopped(absl::Duration duration, const std::stop_token& stop) {
  absl::Notification stopped;
  std::stop_callback wake(stop, [&] { stopped.Notify(); });
  return !stopped.WaitForNotificationWithTimeout(duration);
}

absl::Duration Backoff::Next() {
  absl::Duration delay = std::exchange(next_, std::min(next_ * 2, limit_));
  return delay * absl::Uniform(absl::BitGen(), 1.0, 1.25);
}

}  // namespace drawbridge
