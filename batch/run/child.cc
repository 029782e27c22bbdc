#include "batch/run/child.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/environment.hpp>
#include <boost/process/error.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace drawbridge {

absl::StatusOr<Child> Child::Start(
    const std::vector<std::string>& command,
    const std::map<std::string, std::string>& variables, int log) {
  namespace bp = ::boost::process;
  bp::environment environment(boost::this_process::environment());
  for (const auto& [name, value] : variables) environment[name] = value;
  // bash searches PATH, runs a script that has no "#!", and keeps exported
  // functions such as `module`.
  std::vector<std::string> arguments = {"-c", R"(exec -- "$0" "$@")"};
  arguments.insert(arguments.end(), command.begin(), command.end());
  std::error_code error;
  bp::child child(
      bp::exe = "/bin/bash", bp::args = arguments, environment, error,
      bp::extend::on_exec_setup = [&](auto& /*executor*/) {
        sigset_t none;
        sigemptyset(&none);
        pthread_sigmask(SIG_SETMASK, &none, nullptr);
        if (std::signal(SIGPIPE, SIG_DFL) == SIG_ERR) _exit(126);
        if (log < 0) return;
        setsid();
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
      });
  if (error)
    return absl::FailedPreconditionError(
        absl::StrCat("run ", Printable(command[0]), ": ", error.message()));
  child.detach();
  return Child(child.id(), log >= 0);
}

std::optional<int> Child::Reap(int options) {
  if (int status = 0; !status_ && waitpid(pid_, &status, options) == pid_)
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return status_;
}

std::optional<int> Child::Poll() { return Reap(WNOHANG); }

int Child::Wait() { return Reap(0).value_or(1); }

void Child::Signal(int signal) const {
  if (!status_) kill(has_session_ ? -pid_ : pid_, signal);
}

}  // namespace drawbridge
