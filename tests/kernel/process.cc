#include "tests/kernel/process.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <boost/process.hpp>
#include <csignal>
#include <cstddef>
#include <memory>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "glog/logging.h"
#include "gtest/gtest.h"
#include "inventory/netlink/net_namespace.h"

namespace drawbridge {
namespace {

namespace bp = ::boost::process;

}  // namespace

std::string Shell(const std::string& script) {
  bp::ipstream output;
  bp::child shell("/bin/sh", "-ec", script,
                  (bp::std_out & bp::std_err) > output);
  std::ostringstream text;
  text << output.rdbuf();
  shell.wait();
  EXPECT_EQ(shell.exit_code(), 0) << script << "\n" << text.str();
  return text.str();
}

struct Process::Child {
  bp::child process;
  std::string log_file;
};

Process::Process(const std::vector<std::string>& command,
                 const std::string& log_file) {
  std::vector<std::string> arguments = {"-c", R"(exec "$@" >>"$0" 2>&1)",
                                        log_file};
  arguments.insert(arguments.end(), command.begin(), command.end());
  child_ = std::make_unique<Child>(bp::child("/bin/sh", arguments), log_file);
}

Process::~Process() {
  if (is_running()) {
    Signal(SIGKILL);
    child_->process.wait();
  }
  const std::string log = ReadValue(child_->log_file);
  EXPECT_FALSE(absl::StrContains(log, "Sanitizer")) << log;
  // A front has no log, so its reports show only as this.
  EXPECT_FALSE(absl::StrContains(log, "has failed with status")) << log;
}

bool Process::is_running() const { return child_->process.running(); }

int Process::pid() const { return child_->process.id(); }

void Process::Signal(int signal) const { kill(pid(), signal); }

std::vector<int> ChildrenNamed(int parent, const std::string& program) {
  std::vector<int> pids;
  // The kernel keeps 15 bytes of a program's name.
  for (absl::string_view word : absl::StrSplit(
           Shell(absl::StrCat("pgrep --runstates DRSTt --parent ", parent, " '",
                              program.substr(0, 15), "' || true")),
           '\n', absl::SkipEmpty()))
    pids.push_back(std::stoi(std::string(word)));
  return pids;
}

std::vector<int> ProcessTree(int pid) {
  std::vector<int> pids = {pid};
  for (size_t i = 0; i < pids.size(); ++i) {
    for (const int child : ChildrenNamed(pids[i], ".")) pids.push_back(child);
  }
  return pids;
}

size_t ThreadsOf(int pid) {
  return ListDirectory(absl::StrCat("/proc/", pid, "/task")).size();
}

UniqueFd ConnectAs(uid_t uid, int pid, const std::string& socket_path) {
  const NetNamespace place =
      NetNamespace::Open(pid == 0 ? kOwnNetNamespace
                                  : absl::StrCat("/proc/", pid, "/ns/net"))
          .value();
  absl::StatusOr<UniqueFd> connection;
  std::thread([&] {
    PCHECK(setns(place.fd(), CLONE_NEWNET) == 0);
    // The C library's setresuid would change every thread.
    PCHECK(syscall(SYS_setresuid, uid, uid, uid) == 0);
    connection = ConnectToUnixSocket(socket_path);
  }).join();
  return std::move(connection).value();
}

Tenant::Tenant(uid_t uid)
    : uid_(uid),
      holder_({"setpriv", absl::StrCat("--reuid=", uid),
               absl::StrCat("--regid=", uid), "--clear-groups", "unshare",
               "--user", "--net", "sleep", "infinity"},
              "/dev/null") {
  CHECK(Eventually([&] {
    return ReadValue(absl::StrCat("/proc/", pid(), "/comm")) == "sleep";
  }));
}

std::string Tenant::Run(const std::string& script) const {
  return Shell(
      absl::StrCat("nsenter --target ", pid(), " --net sh -ec '", script, "'"));
}

Pod::Pod(std::string path) : Tenant(0), path_(std::move(path)) {
  Shell(absl::StrCat("touch ", path_, "; mount -n --bind /proc/", pid(),
                     "/ns/net ", path_));
}

Pod::~Pod() {  // Removing the file ends the mount's copies in other namespaces
               // too.
  Shell(absl::StrCat("umount -n --lazy ", path_, "; rm ", path_));
}

void RequirePrivateNetwork() {
  static const bool kIsPrivate = geteuid() == 0 && getppid() == 1 &&
                                 Shell("ip -brief link show up").empty();
  CHECK(kIsPrivate) << "run this through `tools/test kernel`, which gives it "
                       "namespaces of its own";
}

}  // namespace drawbridge
