#include "rules/job_records.h"

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/files.h"
#include "base/status.h"
#include "google/protobuf/util/json_util.h"
#include "proto/job.pb.h"

namespace drawbridge {

std::string JobsFolderBeside(const std::string& host_socket) {
  return std::filesystem::absolute(host_socket).parent_path() / "jobs";
}

absl::StatusOr<std::vector<v1::Job>> ReadJobs(const std::string& folder) {
  std::vector<v1::Job> jobs;
  const absl::StatusOr<std::vector<std::string>> names = ReadDirectory(folder);
  if (absl::IsNotFound(names.status())) return jobs;
  RETURN_IF_ERROR(names.status());
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  for (const std::string& name : *names) {
    if (!name.ends_with(".json")) continue;
    const std::string path = absl::StrCat(folder, "/", name);
    const absl::StatusOr<std::string> json = ReadFile(path);
    if (absl::IsNotFound(json.status())) continue;
    RETURN_IF_ERROR(json.status());
    if (!google::protobuf::util::JsonStringToMessage(
             *json, &jobs.emplace_back(), options)
             .ok())
      return absl::DataLossError(path + " is not a job's record");
  }
  std::ranges::sort(jobs, {}, &v1::Job::started);
  return jobs;
}

bool IsWithinCgroup(absl::string_view cgroup, absl::string_view ancestor) {
  return !ancestor.empty() && absl::ConsumePrefix(&cgroup, ancestor) &&
         (cgroup.empty() || cgroup[0] == '/');
}

std::string CgroupOfProcess(const std::string& pid) {
  const std::string lines = ReadValue(absl::StrCat("/proc/", pid, "/cgroup"));
  for (absl::string_view line : absl::StrSplit(lines, '\n')) {
    if (absl::ConsumePrefix(&line, "0::")) return std::string(line);
  }
  return "";
}

}  // namespace drawbridge
