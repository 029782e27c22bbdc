#ifndef DRAWBRIDGE_BASE_KEYED_MUTEX_H_
#define DRAWBRIDGE_BASE_KEYED_MUTEX_H_

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace drawbridge {

// One lock for each key, so that work on different keys runs at once.
class KeyedMutex {
 public:
  class Unlocker {
   public:
    Unlocker(KeyedMutex* owner, std::string key)
        : owner_(owner), key_(std::move(key)) {}
    Unlocker(Unlocker&& other) noexcept
        : owner_(std::exchange(other.owner_, nullptr)),
          key_(std::move(other.key_)) {}
    ~Unlocker() {
      if (owner_ == nullptr) return;
      absl::MutexLock lock(&owner_->mutex_);
      owner_->held_.erase(key_);
    }

   private:
    KeyedMutex* owner_;
    std::string key_;
  };

  [[nodiscard]] Unlocker Lock(const std::string& key) {
    absl::MutexLock lock(&mutex_);
    auto is_free = [&] { return !held_.contains(key); };
    mutex_.Await(absl::Condition(&is_free));
    held_.insert(key);
    return {this, key};
  }

  // Unset if the key is locked.
  [[nodiscard]] std::optional<Unlocker> TryLock(const std::string& key) {
    absl::MutexLock lock(&mutex_);
    if (!held_.insert(key).second) return std::nullopt;
    return std::make_optional<Unlocker>(this, key);
  }

 private:
  absl::Mutex mutex_;
  std::set<std::string> held_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_KEYED_MUTEX_H_
