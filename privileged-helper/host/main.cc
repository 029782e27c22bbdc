// drawbridge-host-helper: lends the host's links to the users that a policy
// names. This is the root process. Before it confines itself, it starts the
// three programs that do what needs no privilege.

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <ctime>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/command_line.h"
#include "base/daemon.h"
#include "base/default_paths.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "confinement/capabilities.h"
#include "glog/logging.h"
#include "google/protobuf/stubs/logging.h"
#include "privileged-helper/host/batch_jobs.h"
#include "privileged-helper/host/confinement.h"
#include "privileged-helper/host/connections.h"
#include "privileged-helper/host/fronts.h"
#include "privileged-helper/host/held_namespaces.h"
#include "privileged-helper/host/host_lender.h"
#include "privileged-helper/host/policy_text.h"
#include "privileged-helper/host/remote_inventory.h"
#include "privileged-helper/host/remote_policy.h"
#include "privileged-helper/host/seats.h"
#include "privileged-helper/host/service_manager.h"
#include "privileged-helper/host/untrusted_socket.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/lending/sweep_timer.h"
#include "privileged-helper/process/acceptor.h"
#include "privileged-helper/process/confinement.h"
#include "privileged-helper/process/spawn.h"
#include "proto/child_calls.pb.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/job_records.h"
#include "rules/policy.h"

namespace drawbridge {
namespace {

struct Settings {
  std::string policy = "/etc/drawbridge/policy.yaml";
  std::string socket = kDefaultHostHelperSocket;
  std::string state_directory = kDefaultHostStateFolder;
  bool check_config = false;
};

absl::Status CheckConfig(const std::string& path) {
  ASSIGN_OR_RETURN(const v1::PolicyFiles files, ReadPolicyText(path));
  ASSIGN_OR_RETURN(ChildProgram settings,
                   StartChild({kSettingsProgram, "policy"}));
  ChangeSignal changes;
  return RemotePolicy(std::move(settings.socket), &changes).Check(files);
}

// The listening socket from systemd: the one descriptor that is no namespace.
UniqueFd TakeListener(std::map<std::string, UniqueFd>* passed) {
  for (auto& [name, fd] : *passed) {
    if (!name.starts_with(HeldNamespaces::kStoredPrefix) &&
        fcntl(fd.get(), F_SETFL, O_NONBLOCK) == 0)
      return std::move(fd);
  }
  return {};
}

// Each connection takes two descriptors (its channel and its namespace), so the
// usual soft limit of 1,024 is too low.
absl::Status AllowAllDescriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0) limit.rlim_cur = limit.rlim_max;
  return setrlimit(RLIMIT_NOFILE, &limit) == 0
             ? absl::OkStatus()
             : ErrnoStatus("raise the limit of open files");
}

// The sockets that lead to the three child programs.
struct Children {
  UniqueFd settings;
  UniqueFd inventory;
  UniqueFd front_starter;
};

absl::StatusOr<Children> StartChildren() {
  ASSIGN_OR_RETURN(ChildProgram settings,
                   StartChild({kSettingsProgram, "policy"}));
  ASSIGN_OR_RETURN(ChildProgram inventory, StartChild({kInventoryProgram}));
  ASSIGN_OR_RETURN(ChildProgram starter,
                   StartChild({kFrontProgram}, SOCK_SEQPACKET));
  return Children{std::move(settings.socket), std::move(inventory.socket),
                  std::move(starter.socket)};
}

void AdoptPolicy(const std::string& path, RemotePolicy* policy,
                 Lender* lender) {
  const std::shared_ptr<const v1::HostPolicy> settings = policy->settings();
  lender->reclaimer()->set_reservation_time(
      settings->has_reservation_seconds()
          ? absl::Seconds(settings->reservation_seconds())
          : absl::Minutes(5));
  v1::NetDeviceList devices;
  for (Lender::Entry& entry : lender->Devices())
    *devices.add_devices() = std::move(entry.device);
  policy->LogNotes(devices);
  LOG(INFO) << "the policy " << Printable(path)
            << " is in force; rules: " << settings->rules_size();
}

// All of this runs confined. `listener` is bound, and may be listening already.
absl::Status Serve(const Settings& settings,
                   const v1::PolicyFiles& first_policy, Children children,
                   const ServiceManager& manager,
                   std::map<std::string, UniqueFd> stored,
                   const UniqueFd& listener) {
  ChangeSignal changes;
  RemotePolicy policy(std::move(children.settings), &changes);
  RETURN_IF_ERROR(policy.Load(first_policy));
  SweepTimer timer;
  RemoteInventory inventory(std::move(children.inventory),
                            {.on_scan = [&] { changes.Notify(); },
                             .on_change = [&] { timer.Schedule(); }});
  RETURN_IF_ERROR(inventory.Refresh());
  BatchJobs jobs(JobsFolderBeside(settings.socket), [&] {
    changes.Notify();
    timer.Schedule();
  });
  HostLender lender(
      {.inventory = &inventory,
       .timer = &timer,
       .jobs = &jobs,
       .history_folder =
           std::filesystem::absolute(settings.state_directory) / "history",
       .manager = &manager,
       .vf_settings =
           [&](const v1::NetDevice& device, bool is_trusted) {
             return Policy(policy.settings(), {})
                 .VfSettingsFor(device, is_trusted);
           }},
      &changes);
  RETURN_IF_ERROR(
      lender.Start(settings.state_directory + "/leases", std::move(stored)));
  AdoptPolicy(settings.policy, &policy, lender.lender());

  Seats seats;
  auto policy_for = [&](uid_t uid, bool is_fresh) {
    return is_fresh ? policy.FreshlyFor(uid) : policy.For(uid);
  };
  HostConnections connections(
      {&lender, &inventory, policy_for, &changes, &seats, &jobs}, &policy,
      std::move(children.front_starter));
  RefuseDescriptors(listener);
  if (listen(listener.get(), SOMAXCONN) != 0) return ErrnoStatus("listen");
  const std::jthread acceptor([&](const std::stop_token& stop) {
    AcceptConnections(listener, stop,
                      std::bind_front(&HostConnections::Add, &connections));
  });

  while (WaitForSignal() == DaemonSignal::kReload) {
    bool is_hidden = false;
    const absl::StatusOr<v1::PolicyFiles> next =
        ReadPolicyText(settings.policy, &is_hidden);
    // Landlock hides a folder that has been replaced. A restart loses nothing.
    if (is_hidden && manager.is_present())
      return absl::UnavailableError(
          "the policy is out of this process's reach, so systemd must start "
          "another");
    const absl::Status status = next.ok() ? policy.Load(*next) : next.status();
    LogIfError(status, "keeping the old policy");
    if (status.ok()) AdoptPolicy(settings.policy, &policy, lender.lender());
  }
  return absl::OkStatus();
}

absl::Status Run(const Settings& settings) {
  ServiceManager manager = ServiceManager::FromEnvironment();
  std::map<std::string, UniqueFd> passed = manager.TakePassed();
  UniqueFd listener = TakeListener(&passed);
  const bool is_activated = listener.valid();
  ASSIGN_OR_RETURN(const v1::PolicyFiles first_policy,
                   ReadPolicyText(settings.policy));
  RETURN_IF_ERROR(AllowAllDescriptors());
  ASSIGN_OR_RETURN(Children children, StartChildren());
  RETURN_IF_ERROR(
      KeepOnlyCapabilities({CAP_NET_ADMIN, CAP_SYS_ADMIN}).status());

  const std::string socket_folder =
      std::filesystem::absolute(settings.socket).parent_path();
  std::vector<std::string> own_folders = {settings.state_directory};
  if (!is_activated) own_folders.push_back(socket_folder);
  for (const std::string& folder : own_folders)
    RETURN_IF_ERROR(MakeDirectories(folder, 0755));
  // Lock first, or a second instance could take our socket for stale before it
  // listens.
  ASSIGN_OR_RETURN(const UniqueFd lock,
                   LockDirectory(settings.state_directory));
  if (!is_activated) {
    ASSIGN_OR_RETURN(listener, BindUnixSocket(settings.socket));
  }
  // Landlock will hide the log's time zone, so read it now. And a front must
  // not be able to fill the log with Protobuf's complaints.
  tzset();
  google::protobuf::SetLogHandler(nullptr);
  absl::Status status = ConfineProcess(
      RootProcessPaths(settings.policy, socket_folder, own_folders),
      RootProcessFilter());
  if (status.ok())
    status = Serve(settings, first_policy, std::move(children), manager,
                   std::move(passed), listener);
  if (!is_activated) status.Update(RemoveFile(settings.socket));
  return status;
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
              {"policy", "FILE",
               "Who may borrow what. Drop-ins are in the folder of the same "
               "name with .d.",
               &settings.policy},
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
