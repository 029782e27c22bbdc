// drawbridge-host-helper: lends the host's links to the users that a policy
// names.

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/resource.h>

#include <filesystem>
#include <functional>
#include <iostream>
#include <map>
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
#include "inventory/scan.h"
#include "privileged-helper/host/connections.h"
#include "privileged-helper/host/policy.h"
#include "privileged-helper/host/policy_file.h"
#include "privileged-helper/lending/held_namespaces.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/process/acceptor.h"
#include "privileged-helper/process/capabilities.h"
#include "privileged-helper/process/confinement.h"
#include "privileged-helper/process/service_manager.h"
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
  ASSIGN_OR_RETURN(const PolicyFile file, LoadPolicyFile(path));
  RETURN_IF_ERROR(CheckAccounts(file));
  const Policy policy(file.settings);
  std::cout << Printable(path) << ": valid, " << policy.rule_count()
            << (policy.rule_count() == 1 ? " rule\n" : " rules\n");
  const absl::StatusOr<std::vector<v1::NetDevice>> devices =
      ScanDevices({.origin = v1::NetDevice::HOST});
  if (!devices.ok())
    std::cout << "Note: this machine's devices cannot be listed: "
              << Printable(devices.status().message()) << ".\n";
  for (const std::string& note :
       policy.Notes(devices.value_or(std::vector<v1::NetDevice>())))
    std::cout << "Note: " << note << ".\n";
  return absl::OkStatus();
}

// The one descriptor from systemd that is not a namespace of ours, if any.
UniqueFd TakeListener(std::map<std::string, UniqueFd>* passed) {
  for (auto& [name, fd] : *passed) {
    if (!name.starts_with(HeldNamespaces::kStoredPrefix) &&
        fcntl(fd.get(), F_SETFL, O_NONBLOCK) == 0)
      return std::move(fd);
  }
  return {};
}

// Each connection takes three descriptors, so the usual soft limit of 1,024 is
// too low.
absl::Status AllowAllDescriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0) limit.rlim_cur = limit.rlim_max;
  return setrlimit(RLIMIT_NOFILE, &limit) == 0
             ? absl::OkStatus()
             : ErrnoStatus("raise the limit of open files");
}

absl::Status Run(const Settings& settings) {
  ServiceManager manager = ServiceManager::FromEnvironment();
  std::map<std::string, UniqueFd> passed = manager.TakePassed();
  UniqueFd listener = TakeListener(&passed);
  const bool is_activated = listener.valid();
  ASSIGN_OR_RETURN(const PolicyFile first_policy,
                   LoadPolicyFile(settings.policy));
  RETURN_IF_ERROR(AllowAllDescriptors());
  RETURN_IF_ERROR(
      KeepOnlyCapabilities({CAP_NET_ADMIN, CAP_SYS_ADMIN}).status());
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
                     .scan = {.origin = v1::NetDevice::HOST},
                     .manager = &manager},
                    &changes, std::move(passed)));
  CurrentPolicy policy(&changes);
  auto adopt = [&](const PolicyFile& file) {
    const Policy next(file.settings);
    lender->set_reservation_time(next.reservation_time());
    policy.Set(next);
    std::vector<v1::NetDevice> devices;
    for (Lender::Holding& holding : lender->Holdings())
      devices.push_back(std::move(holding.device));
    for (const std::string& note : next.Notes(devices)) LOG(WARNING) << note;
    LOG(INFO) << "the policy " << Printable(settings.policy)
              << " is in force; rules: " << next.rule_count();
  };
  adopt(first_policy);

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
    const absl::StatusOr<PolicyFile> next = LoadPolicyFile(settings.policy);
    LogIfError(next.status(), "keeping the old policy");
    if (next.ok()) adopt(*next);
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
