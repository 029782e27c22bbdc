#include "front/starter.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <map>
#include <optional>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/rate_limit.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "front/descriptors.h"
#include "front/front.h"
#include "glog/logging.h"

namespace drawbridge {
namespace {

// In the new process: closes all descriptors but `socket`, and runs the front.
[[noreturn]] void BecomeFront(pid_t starter, uid_t uid,
                              const UniqueFd& socket) {
  constexpr int kOwnSocket = STDERR_FILENO + 1;
  // A socket whose other end is closed stands in for the standard three, since
  // a front is not to write in the log.
  std::array<int, 2> ends;
  if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0 || getppid() != starter ||
      socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0 ||
      dup2(ends[0], STDIN_FILENO) < 0 || dup2(ends[0], STDOUT_FILENO) < 0 ||
      dup2(ends[0], STDERR_FILENO) < 0 || dup2(socket.get(), kOwnSocket) < 0)
    std::_Exit(1);
  closefrom(kOwnSocket + 1);
  RunFront(uid, UniqueFd(kOwnSocket));
}

class Starter {
 public:
  void Start(uid_t uid, const UniqueFd& socket) {
    // Kill the user's old front: a compromised one may ignore its socket's end.
    for (const auto& [pid, user] : users_) {
      if (user == uid) kill(pid, SIGKILL);
    }
    const pid_t starter = getpid();
    const pid_t pid = fork();
    if (pid == 0) BecomeFront(starter, uid, socket);
    if (pid > 0) users_[pid] = uid;
    PLOG_IF(WARNING, pid < 0 && log_lines_.Admit())
        << "cannot start the front of uid " << uid;
  }

  void Reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;
         users_.erase(pid)) {
      LOG_IF(WARNING, status != 0 && log_lines_.Admit())
          << "the front of uid " << users_[pid]
          << (WIFSIGNALED(status)
                  ? absl::StrCat(" has ended by signal ", WTERMSIG(status))
                  : absl::StrCat(" has failed with status ",
                                 WEXITSTATUS(status)));
    }
  }

 private:
  // The user of each front, by its pid.
  std::map<pid_t, uid_t> users_;
  RateLimit log_lines_{5, 100};
};

}  // namespace

absl::Status RunStarter(int socket) {
  sigset_t ends;
  sigemptyset(&ends);
  sigaddset(&ends, SIGCHLD);
  const UniqueFd signals(signalfd(-1, &ends, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals.valid() || pthread_sigmask(SIG_BLOCK, &ends, nullptr) != 0)
    return ErrnoStatus("wait for fronts");
  Starter starter;
  while (true) {
    std::array<pollfd, 2> fds = {{{.fd = socket, .events = POLLIN},
                                  {.fd = signals.get(), .events = POLLIN}}};
    if (TEMP_FAILURE_RETRY(poll(fds.data(), fds.size(), -1)) < 0)
      return ErrnoStatus("wait for requests");
    if (signalfd_siginfo signal{};
        read(signals.get(), &signal, sizeof(signal)) > 0)
      starter.Reap();
    if (fds[0].revents == 0) continue;
    const std::optional<Delivery> request = ReceiveDelivery(socket);
    if (!request) return absl::OkStatus();
    if (uid_t uid = 0;
        request->fds.size() == 1 && absl::SimpleAtoi(request->text, &uid))
      starter.Start(uid, request->fds[0]);
  }
}

}  // namespace drawbridge
