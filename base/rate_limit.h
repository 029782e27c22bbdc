#ifndef DRAWBRIDGE_BASE_RATE_LIMIT_H_
#define DRAWBRIDGE_BASE_RATE_LIMIT_H_

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/synchronization/mutex.h"

namespace drawbridge {

// A token bucket. Safe from any thread.
class RateLimit {
 public:
  RateLimit(int per_second, int burst)
      : per_second_(per_second), burst_(burst), tokens_(burst) {}

  // Whether one more may happen now.
  bool Admit() {
    absl::MutexLock lock(&mutex_);
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double> passed =
        now - std::exchange(filled_at_, now);
    tokens_ = std::min(burst_, tokens_ + passed.count() * per_second_);
    if (tokens_ < 1) return false;
    --tokens_;
    return true;
  }

 private:
  const double per_second_;
  const double burst_;
  absl::Mutex mutex_;
  double tokens_;
  std::chrono::steady_clock::time_point filled_at_ =
      std::chrono::steady_clock::now();
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_RATE_LIMIT_H_
