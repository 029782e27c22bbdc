#include "batch/hooks/job_hooks.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "batch/hooks/account.h"
#include "batch/hooks/cgroups.h"
#include "batch/hooks/user_manager.h"
#include "google/protobuf/util/json_util.h"
#include "proto/job.pb.h"
#include "rules/job_records.h"

namespace drawbridge {
namespace {

constexpr size_t kMaxIdSize = 64;

std::string RecordPath(const std::string& folder, const std::string& id) {
  return absl::StrCat(folder, "/", id, ".json");
}

absl::Status Save(const std::string& folder, const v1::Job& job) {
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(job, &json).ok())
    return absl::InternalError("cannot encode the job's record");
  RETURN_IF_ERROR(MakeDirectories(folder, 0700));
  return ReplaceFile(RecordPath(folder, job.id()), json,
                     Durability::kSurvivesKill);
}

absl::StatusOr<std::optional<v1::Job>> Find(const std::string& folder,
                                            const std::string& id) {
  ASSIGN_OR_RETURN(const std::vector<v1::Job> jobs, ReadJobs(folder));
  auto found = std::ranges::find(jobs, id, &v1::Job::id);
  return found == jobs.end() ? std::nullopt : std::optional(*found);
}

// As /proc/PID/cgroup would show it.
absl::StatusOr<std::string> ParseCgroup(absl::string_view given) {
  absl::string_view path = given;
  absl::ConsumePrefix(&path, kCgroupRoot);
  absl::ConsumeSuffix(&path, "/");
  if (given.empty() ||
      (absl::StartsWith(path, "/") && !absl::EndsWith(path, "/") &&
       Printable(path) == path &&
       std::filesystem::path(std::string(path)).lexically_normal().string() ==
           path))
    return std::string(path);
  return absl::InvalidArgumentError(
      Quoted(given) + " is not the absolute path of a cgroup below the root");
}

// Empty if the job can have a manager.
std::string WhyNoManager(const std::optional<Account>& user, uid_t uid) {
  if (!CanStartUserManager())
    return "this host does not run systemd with cgroup v2";
  return user ? ""
              : absl::StrCat("this machine knows no account for uid ", uid);
}

}  // namespace

absl::Status CheckJobId(const std::string& id) {
  auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-' ||
           c == '+';
  };
  if (!id.empty() && id.size() <= kMaxIdSize && absl::ascii_isalnum(id[0]) &&
      std::ranges::all_of(id, is_allowed))
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      Quoted(id), " is not a job's id: give up to ", kMaxIdSize,
      " ASCII letters, digits and ._+-, the first a letter or digit"));
}

absl::StatusOr<std::string> StartJob(const std::string& jobs_folder,
                                     const JobStart& start) {
  RETURN_IF_ERROR(CheckJobId(start.id));
  ASSIGN_OR_RETURN(const std::string cgroup, ParseCgroup(start.cgroup));
  ASSIGN_OR_RETURN(const std::optional<v1::Job> old,
                   Find(jobs_folder, start.id));
  if (old && old->uid() != start.uid)
    return absl::AlreadyExistsError(absl::StrCat(
        "job ", start.id, " is on this host already, for uid ", old->uid()));
  const bool was_cut_short =
      old && (old->is_ending() ||
              (!old->delegated_cgroup().empty() && old->manager_pid() == 0));
  if (old && !was_cut_short) return "";
  if (old) RETURN_IF_ERROR(EndJob(jobs_folder, start.id, absl::ZeroDuration()));

  // The user must be able to pass through the folders, whatever the scheduler's
  // umask.
  umask(022);
  const std::optional<Account> user = FindAccount(start.uid);
  std::string why_no_manager =
      start.with_manager ? WhyNoManager(user, start.uid) : "";
  v1::Job job;
  job.set_id(start.id);
  job.set_uid(start.uid);
  job.set_started(absl::ToUnixMicros(absl::Now()));
  job.set_cgroup(cgroup);
  if (!start.with_manager || !user || !why_no_manager.empty()) {
    RETURN_IF_ERROR(Save(jobs_folder, job));
    return why_no_manager;
  }
  if (cgroup.empty()) job.set_cgroup("/drawbridge-job-" + start.id);
  job.set_delegated_cgroup(job.cgroup() + "/drawbridge");
  ASSIGN_OR_RETURN(const std::vector<v1::Job> others, ReadJobs(jobs_folder));
  if (auto other = std::ranges::find(others, job.delegated_cgroup(),
                                     &v1::Job::delegated_cgroup);
      other != others.end())
    return absl::AlreadyExistsError(
        absl::StrCat("that is the cgroup of job ", other->id()));
  RETURN_IF_ERROR(Save(jobs_folder, job));
  const absl::StatusOr<pid_t> manager = StartUserManager(job, *user, cgroup);
  job.set_manager_pid(manager.value_or(0));
  absl::Status status =
      manager.ok() ? Save(jobs_folder, job) : manager.status();
  if (status.ok()) return "";
  status.Update(EndJob(jobs_folder, start.id, absl::ZeroDuration()));
  return status;
}

absl::Status EndJob(const std::string& jobs_folder, const std::string& id,
                    absl::Duration grace) {
  RETURN_IF_ERROR(CheckJobId(id));
  ASSIGN_OR_RETURN(std::optional<v1::Job> job, Find(jobs_folder, id));
  if (!job) return absl::OkStatus();
  job->set_is_ending(true);
  // Removing the record ends the leases too, so a full /run stops nothing.
  Save(jobs_folder, *job).IgnoreError();
  RETURN_IF_ERROR(StopUserManager(*job, grace));
  return RemoveFile(RecordPath(jobs_folder, id));
}

}  // namespace drawbridge
