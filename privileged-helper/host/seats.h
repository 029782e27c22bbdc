#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_SEATS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_SEATS_H_

#include <cstdint>
#include <memory>
#include <set>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace drawbridge {

// Gives each watching node the lowest number that no other node has; see
// NetDevice.seat. Safe from any thread.
class Seats {
 public:
  // The seat is free again when the result is destroyed.
  std::shared_ptr<const uint32_t> Take() {
    absl::MutexLock lock(&mutex_);
    uint32_t seat = 0;
    while (taken_.contains(seat)) ++seat;
    return {&*taken_.insert(seat).first,
            [this, seat](const uint32_t* /*seat*/) {
              absl::MutexLock leaving(&mutex_);
              taken_.erase(seat);
            }};
  }

 private:
  absl::Mutex mutex_;
  std::set<uint32_t> taken_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_SEATS_H_
