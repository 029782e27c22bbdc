// The records of the batch jobs that are on this host; see job.proto.

#ifndef DRAWBRIDGE_RULES_JOB_RECORDS_H_
#define DRAWBRIDGE_RULES_JOB_RECORDS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/job.pb.h"

namespace drawbridge {

std::string JobsFolderBeside(const std::string& host_socket);

// The oldest first. A folder that is not there has no jobs.
absl::StatusOr<std::vector<v1::Job>> ReadJobs(const std::string& folder);

// Whether `cgroup` is `ancestor` or below it. Nothing is within "".
bool IsWithinCgroup(absl::string_view cgroup, absl::string_view ancestor);

// A process's cgroup in the unified hierarchy, or "". `pid` may be "self".
std::string CgroupOfProcess(const std::string& pid);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_JOB_RECORDS_H_
