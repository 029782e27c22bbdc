#include "privileged-helper/node/dhcp/confined_process.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <memory>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "absl/memory/memory.h"
#include "absl/status/statusor.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "privileged-helper/process/spawn.h"

namespace drawbridge {
namespace {

// Runs between fork and exec, so it makes only system calls.
bool Confine(int output_fd) {
  constexpr uid_t kOwn = ConfinedProcess::kUid;
  constexpr uint32_t kKept = 1U << CAP_NET_RAW | 1U << CAP_NET_BIND_SERVICE;
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> sets = {{{kKept, kKept, kKept}}};
  sigset_t none;
  sigemptyset(&none);
  return dup2(output_fd, STDOUT_FILENO) >= 0 &&
         dup2(output_fd, STDERR_FILENO) >= 0 &&
         pthread_sigmask(SIG_SETMASK, &none, nullptr) == 0 &&
         prctl(PR_SET_KEEPCAPS, 1) == 0 &&
         syscall(SYS_setgroups, 0, nullptr) == 0 &&
         syscall(SYS_setresgid, kOwn, kOwn, kOwn) == 0 &&
         syscall(SYS_setresuid, kOwn, kOwn, kOwn) == 0 &&
         syscall(SYS_capset, &header, sets.data()) == 0 &&
         prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_NET_RAW, 0, 0) == 0 &&
         prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_NET_BIND_SERVICE, 0,
               0) == 0;
}

}  // namespace

std::vector<int> ConfinedProcess::NeededCapabilities() {
  return {CAP_NET_BIND_SERVICE, CAP_SETUID, CAP_SETGID};
}

absl::StatusOr<std::unique_ptr<ConfinedProcess>> ConfinedProcess::Start(
    const std::vector<std::string>& command, const std::string& variable) {
  std::array<int, 2> ends;
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoStatus("make a pipe");
  UniqueFd output(ends[0]);
  const UniqueFd input(ends[1]);
  ASSIGN_OR_RETURN(
      const pid_t pid,
      Spawn(command, [&] { return Confine(input.get()); }, variable));
  return absl::WrapUnique(new ConfinedProcess(pid, std::move(output)));
}

ConfinedProcess::~ConfinedProcess() {
  Signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

// A thread that takes the child's uid needs no CAP_KILL. The C library's
// setresuid would change every thread.
void ConfinedProcess::Signal(int signal) const {
  const std::jthread sender([&] {
    if (syscall(SYS_setresuid, -1, kUid, -1) == 0) kill(pid_, signal);
  });
}

}  // namespace drawbridge
