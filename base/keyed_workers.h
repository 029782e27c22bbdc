#ifndef DRAWBRIDGE_BASE_KEYED_WORKERS_H_
#define DRAWBRIDGE_BASE_KEYED_WORKERS_H_

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace drawbridge {

// Runs one job for many keys, each on a thread of its own while it has work, so
// that a slow key delays no other. Safe from any thread.
class KeyedWorkers {
 public:
  explicit KeyedWorkers(std::function<void(const std::string& key)> job)
      : job_(std::move(job)) {}
  // Waits for the jobs that have been asked for.
  ~KeyedWorkers();

  // Has the job start after this call: at once, or when the key's present run
  // ends. Fails only if there is no thread to be had.
  absl::Status Request(const std::string& key);

  // False if the key still has work at `deadline`.
  bool AwaitIdle(const std::string& key, absl::Time deadline) const;

 private:
  void Work(const std::string& key);

  const std::function<void(const std::string&)> job_;
  mutable absl::Mutex mutex_;
  // The keys that have a thread, and whether each is owed another run.
  std::map<std::string, bool> is_owed_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_KEYED_WORKERS_H_
