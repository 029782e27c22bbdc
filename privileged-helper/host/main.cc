// drawbridge-host-helper: lends the host's links to the users that a policy
// names.

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <iostream>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/change_signal.h"
#include "base/command_line.h"
#include "base/daemon.h"
#include "base/default_paths.h"
#include "base/files.h"
#include "base/grpc_support.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "glog/logging.h"
#include "privileged-helper/host/connections.h"
#include "privileged-helper/host/policy.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/process/acceptor.h"
#include "privileged-helper/process/capabilities.h"
#include "privileged-helper/process/confinement.h"
#include "privileged-helper/process/writable_paths.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

constexpr char kSysctlFolder[] = "/proc/sys/net";

struct Settings {
  std::string policy = "/etc/drawbridge/policy.yaml";
  std::string socket = kDefaultHostHelperSocket;
  std::string state_directory = "/var/lib/drawbridge-host";
  bool check_config = false;
};

absl::Status CheckConfig(const std::string& path) {
  ASSIGN_OR_RETURN(Policy policy, Policy::Load(path));
  RETURN_IF_ERROR(policy.unknown_names());
  std::cout << Printable(path) << ": valid, " << policy.rule_count()
            << (policy.rule_count() == 1 ? " rule\n" : " rules\n");
  if (policy.has_untrusted_rule())
    std::cout << "Note: a rule without `trusted: true` lends only links of PCI "
                 "functions that can be reset.\n";
  return absl::OkStatus();
}

// The socket that systemd has passed, if any; see sd_listen_fds(3).
UniqueFd ActivatedSocket() {
  constexpr int kFirstPassed = 3;
  const bool is_passed =
      Environment("LISTEN_PID") == std::to_string(getpid()) &&
      Environment("LISTEN_FDS") == "1" &&
      fcntl(kFirstPassed, F_SETFD, FD_CLOEXEC) == 0 &&
      fcntl(kFirstPassed, F_SETFL, O_NONBLOCK) == 0;
  return UniqueFd(is_passed ? kFirstPassed : -1);
}

// Each connection takes three, so the usual soft limit of 1,024 is too low.
absl::Status AllowAllDescriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0) limit.rlim_cur = limit.rlim_max;
  return setrlimit(RLIMIT_NOFILE, &limit) == 0
             ? absl::OkStatus()
             : ErrnoStatus("raise the limit of open files");
}

absl::Status Run(const Settings& settings) {
  UniqueFd listener = ActivatedSocket();
  const bool is_activated = listener.valid();
  ASSIGN_OR_RETURN(Policy first_policy, Policy::Load(settings.policy));
  RETURN_IF_ERROR(AllowAllDescriptors());
  RETURN_IF_ERROR(KeepOnlyNetworkCapabilities().status());
  WritablePaths paths{.own = {settings.state_directory},
                      .of_kernel = {kSysctlFolder, "/sys/bus/pci/drivers"}};
  if (!is_activated)
    paths.own.push_back(
        std::filesystem::absolute(settings.socket).parent_path());
  RETURN_IF_ERROR(ConfineProcess(paths, {}));
  StartGrpc();

  ChangeSignal changes;
  ASSIGN_OR_RETURN(
      std::unique_ptr<Lender> lender,
      Lender::Start({.journal_directory = settings.state_directory + "/leases",
                     .sysctl_directory = kSysctlFolder,
                     .survey = {.origin = v1::Device::HOST}},
                    &changes));
  CurrentPolicy policy;
  auto adopt = [&](Policy next) {
    LogIfError(next.unknown_names(), "skipping until the next reload");
    LOG(INFO) << "the policy " << Printable(settings.policy)
              << " is in force; rules: " << next.rule_count();
    lender->set_reservation_time(next.reservation_time());
    policy.Set(std::move(next));
    changes.Notify();
  };
  adopt(std::move(first_policy));

  if (!is_activated) {
    ASSIGN_OR_RETURN(listener, ListenOnUnixSocket(settings.socket));
  }
  HostConnections connections(
      {.lender = lender.get(), .policy = &policy, .changes = &changes});
  const std::jthread acceptor([&](const std::stop_token& stop) {
    AcceptConnections(listener, stop,
                      std::bind_front(&HostConnections::Add, &connections));
  });

  while (WaitForSignal() == DaemonSignal::kReload) {
    absl::StatusOr<Policy> next = Policy::Load(settings.policy);
    LogIfError(next.status(), "keeping the old policy");
    if (next.ok()) adopt(*std::move(next));
  }
  return is_activated ? absl::OkStatus() : RemoveFile(settings.socket);
}

}  // namespace

}  // namespace drawbridge

int main(int argc, char** argv) {
  drawbridge::Settings settings;
  const drawbridge::CommandLine command{
      .program = "drawbridge-host-helper",
      .usage = "[FLAG...]\n  or:  drawbridge-host-helper --check-config [FILE]",
      .summary =
          "Lends this machine's network links to the rootless nodes of the "
          "users that a\npolicy names, and takes them back. Runs as root. "
          "SIGHUP reloads the policy.",
      .flags =
          {
              {"policy", "FILE", "Who may borrow what.", &settings.policy},
              {"check-config", nullptr, "Check the policy, or FILE, and exit.",
               &settings.check_config},
              {"socket", "PATH",
               "Where to listen, unless systemd passes a socket.",
               &settings.socket},
              {"state-dir", "DIR", "Where leases are recorded.",
               &settings.state_directory},
          },
      .max_operands = 1};
  const std::vector<std::string> operands =
      drawbridge::ParseOrExit(command, argc, argv);
  if (settings.check_config)
    return drawbridge::ExitStatus(
        command, drawbridge::CheckConfig(operands.empty() ? settings.policy
                                                          : operands[0]));
  if (!operands.empty())
    drawbridge::ExitWithUsageError(command, "name the policy with --policy");
  drawbridge::InitDaemon(command.program);
  return drawbridge::ExitStatus(command, drawbridge::Run(settings));
}
