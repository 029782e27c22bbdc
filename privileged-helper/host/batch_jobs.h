#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_BATCH_JOBS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_BATCH_JOBS_H_

#include <sys/types.h>

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "proto/job.pb.h"

namespace drawbridge {

// The batch jobs that are on this host, as root's prolog and epilog record
// them. Safe from any thread.
class BatchJobs {
 public:
  struct Match {
    std::string id;
    // False for a process outside all of its user's jobs.
    bool has_process = false;
    bool is_ending = false;
  };

  // `folder` need not exist yet, but its parent must. Calls `on_change` when a
  // job has come or gone.
  BatchJobs(std::string folder, std::function<void()> on_change);

  // The user's job whose cgroup has that process, or else their oldest job. A
  // prolog that has just returned counts.
  std::optional<Match> Find(uid_t uid, pid_t pid);

  // The id of the user's oldest job that is not ending, or "".
  std::string OldestOf(uid_t uid) const;
  bool IsRunning(uid_t uid, const std::string& id) const;

 private:
  void Reload();
  void Watch(const std::stop_token& stop);

  const std::string folder_;
  const std::function<void()> on_change_;
  mutable absl::Mutex mutex_;
  std::vector<v1::Job> jobs_ ABSL_GUARDED_BY(mutex_);
  // False until the folder has been read.
  bool is_known_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread watcher_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_BATCH_JOBS_H_
