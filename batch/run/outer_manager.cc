#include "batch/run/outer_manager.h"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/cpu_set.h"
#include "base/files.h"
#include "base/text.h"
#include "batch/run/task.h"
#include "rules/job_places.h"
#include "rules/job_records.h"

namespace drawbridge {
namespace {

CpuSet OwnCpus() {
  std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE> mask{};
  sched_getaffinity(0, sizeof(mask), mask.data());
  CpuSet cpus;
  for (int cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof(mask), mask.data())) cpus.insert(cpu);
  }
  return cpus;
}

}  // namespace

absl::StatusOr<OuterManager> FindOuterManager(const Task& task) {
  const std::string own = CgroupOfProcess("self");
  std::string named;
  for (const std::string& job : ListDirectory(kJobRuntimeFolders)) {
    const std::string folder = absl::StrCat(kJobRuntimeFolders, "/", job);
    // Only a job's user can read this.
    const absl::StatusOr<std::string> cgroup =
        ReadFile(folder + kSchedulersCgroupFile);
    if (cgroup.ok() && IsWithinCgroup(own, *cgroup)) {
      const std::string file =
          absl::StrCat("/sys/fs/cgroup", *cgroup, "/cpuset.cpus");
      if (ReadValue(file).empty()) return OuterManager{folder, OwnCpus()};
      return OuterManager{folder, CpusIn(ReadValue(file + ".effective")), true};
    }
    if (cgroup.ok() && job == task.job) named = folder;
  }
  if (absl::StrContains(own, "slurmstepd.scope/"))
    return absl::FailedPreconditionError(
        named.empty()
            ? "Slurm's prolog has given this job no cgroup for a node; ask the "
              "administrator for Drawbridge's prolog and epilog"
            : absl::StrCat(
                  "the prolog's --cgroup does not hold this task, which is in ",
                  Printable(own), "; tell the administrator"));
  if (!named.empty()) return OuterManager{named, OwnCpus()};
  const std::string logins = absl::StrCat("/run/user/", getuid());
  if (access((logins + "/systemd/private").c_str(), F_OK) == 0)
    return OuterManager{logins, OwnCpus()};
  return absl::FailedPreconditionError(
      "you have no systemd --user here; ask the administrator for Drawbridge's "
      "prolog and epilog, or for user@.service");
}

}  // namespace drawbridge
