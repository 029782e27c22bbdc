#ifndef DRAWBRIDGE_BATCH_RUN_CHILD_H_
#define DRAWBRIDGE_BATCH_RUN_CHILD_H_

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace drawbridge {

// A program that a run has started. It is not waited for unless asked.
class Child {
 public:
  // `variables` are added to our own. With a `log`, the program writes there,
  // reads nothing, and gets none of the terminal's signals. Without one it has
  // our streams.
  static absl::StatusOr<Child> Start(
      const std::vector<std::string>& command,
      const std::map<std::string, std::string>& variables, int log = -1);

  // Once it has ended: its exit status, as a shell would give it.
  std::optional<int> Poll();
  int Wait();

  void Signal(int signal) const;

 private:
  Child(pid_t pid, bool has_session) : pid_(pid), has_session_(has_session) {}
  std::optional<int> Reap(int options);

  pid_t pid_;
  bool has_session_;
  std::optional<int> status_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_RUN_CHILD_H_
