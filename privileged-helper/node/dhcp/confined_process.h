#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_DHCP_CONFINED_PROCESS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_DHCP_CONFINED_PROCESS_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/unique_fd.h"

namespace drawbridge {

// A child process under a uid that owns nothing, with only the capabilities to
// send raw packets and to bind a low port. It is killed with the object.
class ConfinedProcess {
 public:
  // Below 2000, since some rootless nodes map no higher uid.
  static constexpr uid_t kUid = 1719;

  // The capabilities that the helper needs for Start, besides CAP_NET_RAW.
  static std::vector<int> NeededCapabilities();

  // The process lives in the calling thread's network namespace, and has
  // `variable` as its whole environment.
  static absl::StatusOr<std::unique_ptr<ConfinedProcess>> Start(
      const std::vector<std::string>& command, const std::string& variable);
  ~ConfinedProcess();

  // The process's stdout and stderr, which end once it and its children have.
  int output_fd() const { return output_.get(); }

  void Signal(int signal) const;

 private:
  ConfinedProcess(pid_t pid, UniqueFd output)
      : pid_(pid), output_(std::move(output)) {}

  pid_t pid_;
  UniqueFd output_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_DHCP_CONFINED_PROCESS_H_
