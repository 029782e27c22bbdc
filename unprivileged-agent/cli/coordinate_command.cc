#include "unprivileged-agent/cli/coordinate_command.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/command_line.h"
#include "batch/run/reservations.h"
#include "batch/run/run.h"
#include "batch/run/task.h"

namespace drawbridge {

int CoordinateCommand(int argc, char** argv) {
  RunOptions options;
  std::string given_task;
  std::string ports;
  uint32_t timeout_seconds = 900;
  const CommandLine command{
      .program = "drawbridge-usernetes run",
      .usage = "[OPTION...] -- SCRIPT [ARG...]",
      .summary =
          "The add-on calls this as 'drawbridge coordinate', which is not for "
          "other use.",
      .flags = {{"shared", "FOLDER", "Where the tasks meet.",
                 &options.shared_folder},
                {"step-command", "WORD",
                 "The command for a step, word by word.",
                 &options.step_command},
                {"host", "NAME", "Each task's host, in their order.",
                 &options.host_names},
                {"task", "ID:RANK:SIZE", "This task, without a scheduler.",
                 &given_task},
                {"ports", "FIRST-LAST", "The ports to choose from.", &ports},
                {"timeout", "SECONDS", "How long each phase may take.",
                 &timeout_seconds},
                {"no-gpus", nullptr, "The job has none of this host's GPUs.",
                 &options.has_no_gpus},
                {"verbose", nullptr, "Show what each step prints.",
                 &options.is_verbose}},
      .max_operands = std::numeric_limits<size_t>::max()};
  options.script = ParseOrExit(command, argc, argv);
  if (options.script.empty() || options.shared_folder.empty() ||
      options.step_command.empty())
    ExitWithUsageError(command, "give --shared, --step-command and a script");
  const absl::StatusOr<PortRange> range = ParsePortRange(ports);
  if (!range.ok()) ExitWithUsageError(command, range.status().message());
  const absl::StatusOr<Task> task = FindTask(given_task, Environment);
  if (!task.ok()) return ExitStatus(command, task.status());
  options.ports = *range;
  options.timeout = absl::Seconds(timeout_seconds);
  options.stops_with_input = !given_task.empty();
  return Run(*task, options);
}

}  // namespace drawbridge
