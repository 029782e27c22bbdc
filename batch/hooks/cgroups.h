// Cgroups of the unified hierarchy, by the paths that /proc/PID/cgroup shows.

#ifndef DRAWBRIDGE_BATCH_HOOKS_CGROUPS_H_
#define DRAWBRIDGE_BATCH_HOOKS_CGROUPS_H_

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "batch/hooks/account.h"

namespace drawbridge {

inline constexpr char kCgroupRoot[] = "/sys/fs/cgroup";

// Makes the cgroup and its ancestors, with the controllers that a kubelet
// needs, and lets the user manage what is below it. Its own limits stay root's.
absl::Status DelegateCgroup(const std::string& cgroup, const Account& user);

// In the cgroup and below it.
std::vector<pid_t> ProcessesIn(const std::string& cgroup);

// Kills its processes, and removes it with all that is below. A cgroup that is
// not there is a success.
absl::Status RemoveCgroup(const std::string& cgroup, absl::Time limit);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_HOOKS_CGROUPS_H_
