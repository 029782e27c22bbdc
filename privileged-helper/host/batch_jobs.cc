#include "privileged-helper/host/batch_jobs.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/folder_watch.h"
#include "base/status.h"
#include "base/unix_socket.h"
#include "proto/job.pb.h"
#include "rules/job_records.h"

namespace drawbridge {

BatchJobs::BatchJobs(std::string folder, std::function<void()> on_change)
    : folder_(std::move(folder)), on_change_(std::move(on_change)) {
  Reload();
  watcher_ = std::jthread(std::bind_front(&BatchJobs::Watch, this));
}

void BatchJobs::Reload() {
  absl::MutexLock lock(&mutex_);
  absl::StatusOr<std::vector<v1::Job>> jobs = ReadJobs(folder_);
  // A failure to read must not end anyone's leases.
  LogIfError(jobs.status(), "keeping the known jobs");
  if (!jobs.ok()) return;
  auto stage = [](const v1::Job& job) {
    return std::pair(job.started(), job.is_ending());
  };
  const bool has_changed = !std::ranges::equal(*jobs, jobs_, {}, stage, stage);
  jobs_ = *std::move(jobs);
  is_known_ = true;
  if (has_changed) on_change_();
}

void BatchJobs::Watch(const std::stop_token& stop) {
  const FolderWatch watch;
  const StopEvent stopped(stop);
  do {
    watch.Drain();
    watch.Add(std::filesystem::path(folder_).parent_path());
    watch.Add(folder_);
    Reload();
  } while (stopped.WaitForInput(watch.fd()));
}

std::optional<BatchJobs::Match> BatchJobs::Find(uid_t uid, pid_t pid) {
  Reload();
  const std::string oldest = OldestOf(uid);
  absl::MutexLock lock(&mutex_);
  for (const v1::Job& job : jobs_) {
    if (job.uid() == uid &&
        IsWithinCgroup(CgroupOfProcess(absl::StrCat(pid)), job.cgroup()))
      return Match{job.id(), true, job.is_ending()};
  }
  return oldest.empty() ? std::nullopt : std::optional(Match{oldest});
}

std::string BatchJobs::OldestOf(uid_t uid) const {
  absl::MutexLock lock(&mutex_);
  for (const v1::Job& job : jobs_) {
    if (job.uid() == uid && !job.is_ending()) return job.id();
  }
  return "";
}

bool BatchJobs::IsRunning(uid_t uid, const std::string& id) const {
  absl::MutexLock lock(&mutex_);
  return !is_known_ || std::ranges::any_of(jobs_, [&](const v1::Job& job) {
    return job.uid() == uid && job.id() == id && !job.is_ending();
  });
}

}  // namespace drawbridge
