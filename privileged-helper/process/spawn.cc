#include "privileged-helper/process/spawn.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/environment.hpp>
#include <boost/process/error.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/files.h"
#include "base/status.h"
#include "base/unique_fd.h"

namespace drawbridge {
namespace {

namespace bp = ::boost::process;

// Libraries leave some descriptors open across exec.
std::vector<int> OpenDescriptors() {
  std::vector<int> fds;
  for (const std::string& name : ListDirectory("/proc/self/fd")) {
    if (int fd = 0; absl::SimpleAtoi(name, &fd) && fd > STDERR_FILENO)
      fds.push_back(fd);
  }
  return fds;
}

}  // namespace

absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& command,
                            absl::FunctionRef<bool()> in_child,
                            const std::string& only_variable) {
  // Spawns take turns: no other child may inherit Boost.Process's own pipe.
  static auto* const kOneAtATime = new absl::Mutex();
  absl::MutexLock lock(kOneAtATime);
  const std::vector<int> fds = OpenDescriptors();
  bp::environment environment;
  if (only_variable.empty()) {
    environment = bp::environment(boost::this_process::environment());
  } else {
    environment[only_variable] = "1";
  }
  std::error_code error;
  bp::child child(
      bp::exe = command[0],
      bp::args = std::vector<std::string>(command.begin() + 1, command.end()),
      environment, error, bp::extend::on_exec_setup = [&](auto& /*executor*/) {
        for (const int fd : fds) fcntl(fd, F_SETFD, FD_CLOEXEC);
        if (!in_child()) _exit(126);
      });
  if (error)
    return AsSystemError(absl::FailedPreconditionError(
        absl::StrCat("run ", command[0], ": ", error.message())));
  child.detach();
  return child.id();
}

absl::StatusOr<std::pair<UniqueFd, UniqueFd>> SocketPair(int type) {
  std::array<int, 2> ends;
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return ErrnoStatus("make a pair of sockets");
  return std::pair(UniqueFd(ends[0]), UniqueFd(ends[1]));
}

absl::StatusOr<ChildProgram> StartChild(std::vector<std::string> command,
                                        int type) {
  std::error_code ignored;
  command[0] =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() /
      command[0];
  ASSIGN_OR_RETURN(auto ends, SocketPair(type));
  // If we have no standard input, the socket can be descriptor 0 already, and
  // dup2 then leaves FD_CLOEXEC set.
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(command, [&] {
                     return dup2(ends.second.get(), STDIN_FILENO) >= 0 &&
                            fcntl(STDIN_FILENO, F_SETFD, 0) == 0;
                   }));
  return ChildProgram{std::move(ends.first), pid};
}

}  // namespace drawbridge
