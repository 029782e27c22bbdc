#ifndef DRAWBRIDGE_BATCH_RUN_RUN_H_
#define DRAWBRIDGE_BATCH_RUN_RUN_H_

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "batch/run/reservations.h"
#include "batch/run/task.h"

namespace drawbridge {

struct RunOptions {
  // The folder that all hosts share.
  std::string shared_folder;
  // See Steps.
  std::vector<std::string> step_command;
  std::vector<std::string> script;
  // By rank, as far as they are known.
  std::vector<std::string> host_names;
  PortRange ports;
  // For each phase, but not for the script.
  absl::Duration timeout;
  bool is_verbose = false;
  // The scheduler manages the GPUs, and has given this job none.
  bool has_no_gpus = false;
  // Whether the end of standard input stops the run, as under ssh, which sends
  // no signal.
  bool stops_with_input = false;
};

// Takes this task through a run, in step with the others, and cleans up.
// Returns its exit status. The leader has the script's. The others have 0
// unless they are the cause of a failure, since a launcher reports the highest.
int Run(const Task& task, const RunOptions& options);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_RUN_RUN_H_
