#ifndef DRAWBRIDGE_BATCH_RUN_STEPS_H_
#define DRAWBRIDGE_BATCH_RUN_STEPS_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/unique_fd.h"
#include "batch/run/child.h"

namespace drawbridge {

// Runs the add-on's steps on this host, and keeps what the last one has
// printed.
class Steps {
 public:
  // `command` takes a step's name as its last argument.
  Steps(std::vector<std::string> command, bool is_verbose)
      : command_(std::move(command)), is_verbose_(is_verbose) {}

  // Sets DRAWBRIDGE_RUN_`name` for the steps to come.
  void Set(const std::string& name, const std::string& value) {
    variables_["DRAWBRIDGE_RUN_" + name] = value;
  }

  absl::StatusOr<Child> Start(const std::string& step);

  // If verbose, prints the step's new lines after `prefix`.
  void Relay(const std::string& prefix);

  // Prints the step's last lines, and returns the one that names the cause.
  std::string ExplainFailure(const std::string& prefix, int status);

 private:
  std::vector<std::string> NewLines();

  const std::vector<std::string> command_;
  const bool is_verbose_;
  std::map<std::string, std::string> variables_;
  UniqueFd log_;
  off_t read_ = 0;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_RUN_STEPS_H_
