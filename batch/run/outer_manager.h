#ifndef DRAWBRIDGE_BATCH_RUN_OUTER_MANAGER_H_
#define DRAWBRIDGE_BATCH_RUN_OUTER_MANAGER_H_

#include <string>

#include "absl/status/statusor.h"
#include "base/cpu_set.h"
#include "batch/run/task.h"

namespace drawbridge {

// The `systemd --user` in which a run starts its node.
struct OuterManager {
  std::string runtime_folder;
  // The job's CPUs on this host: those of the scheduler's cgroup if that names
  // any, and otherwise those that this task may run on.
  CpuSet cpus;
  bool has_cpuset = false;
};

// The manager that `drawbridge job start` has made for this job, or else the
// user's own. Refuses one that would take the node out of Slurm's cgroup.
absl::StatusOr<OuterManager> FindOuterManager(const Task& task);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_RUN_OUTER_MANAGER_H_
