#ifndef DRAWBRIDGE_BATCH_RUN_TASK_H_
#define DRAWBRIDGE_BATCH_RUN_TASK_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"

namespace drawbridge {

// Reads an environment variable; "" if it is not set.
using Variables = std::function<std::string(const char* name)>;

// Usernetes has a pod range for this many nodes.
inline constexpr int kMaxHosts = 256;

// This process's place in a run, which has one task on each host.
struct Task {
  // The same in all tasks, and in no other run of this user. Safe as a file's
  // name.
  std::string run_id;
  // A short form, for names of nodes.
  std::string label;
  // The id by which root's prolog knows the job; empty outside a job.
  std::string job;
  // From 0, which leads.
  int rank = 0;
  int size = 1;
};

// From `given`, which is "ID:RANK:SIZE" or empty; or else from Flux's or
// Slurm's variables. Without any, the run has this host alone.
absl::StatusOr<Task> FindTask(const std::string& given,
                              const Variables& variables);

// A name that no other run on that host has, since leases go by it.
std::string NodeNameOf(const std::string& host, const Task& task);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_RUN_TASK_H_
