#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_SPAWN_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_SPAWN_H_

#include <sys/socket.h>
#include <sys/types.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/unique_fd.h"

namespace drawbridge {

// Starts a program, which inherits no descriptor but the standard three.
// `in_child` runs between fork and exec, so it may make only system calls. With
// `only_variable`, that is the program's whole environment.
absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& command,
                            absl::FunctionRef<bool()> in_child,
                            const std::string& only_variable = "");

inline constexpr char kSettingsProgram[] = "drawbridge-settings";

// A program of ours that a helper has started.
struct ChildProgram {
  // The other end of this socket is the program's standard input.
  UniqueFd socket;
  pid_t pid = 0;
};

// Starts `command`, whose program lies beside this one. `type` is the socket's.
absl::StatusOr<ChildProgram> StartChild(std::vector<std::string> command,
                                        int type = SOCK_STREAM);

// Both ends are blocking.
absl::StatusOr<std::pair<UniqueFd, UniqueFd>> SocketPair(int type);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_SPAWN_H_
