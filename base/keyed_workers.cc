#include "base/keyed_workers.h"

#include <string>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/threads.h"

namespace drawbridge {

KeyedWorkers::~KeyedWorkers() {
  absl::MutexLock lock(&mutex_);
  auto are_all_idle = [&] { return is_owed_.empty(); };
  mutex_.Await(absl::Condition(&are_all_idle));
}

absl::Status KeyedWorkers::Request(const std::string& key) {
  absl::MutexLock lock(&mutex_);
  if (!is_owed_.contains(key)) {
    ASSIGN_OR_RETURN(std::jthread thread,
                     StartThread([this, key] { Work(key); }));
    thread.detach();
  }
  is_owed_[key] = true;
  return absl::OkStatus();
}

void KeyedWorkers::Work(const std::string& key) {
  while (true) {
    {
      absl::MutexLock lock(&mutex_);
      if (!std::exchange(is_owed_[key], false)) {
        is_owed_.erase(key);
        return;
      }
    }
    job_(key);
  }
}

bool KeyedWorkers::AwaitIdle(const std::string& key,
                             absl::Time deadline) const {
  absl::MutexLock lock(&mutex_);
  auto is_idle = [&] { return !is_owed_.contains(key); };
  return mutex_.AwaitWithDeadline(absl::Condition(&is_idle), deadline);
}

}  // namespace drawbridge
