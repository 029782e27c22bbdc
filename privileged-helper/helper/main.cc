// drawbridge-helper: the privileged half of the node's pod.

#include <cstdint>
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/addresses.h"
#include "base/change_signal.h"
#include "base/command_line.h"
#include "base/daemon.h"
#include "base/files.h"
#include "base/grpc_support.h"
#include "base/node_config.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "glog/logging.h"
#include "privileged-helper/cpu/cpu_grants.h"
#include "privileged-helper/cpu/cpu_pinning.h"
#include "privileged-helper/dev/dev_grants.h"
#include "privileged-helper/dhcp/confined_process.h"
#include "privileged-helper/dhcp/dhcp_event.h"
#include "privileged-helper/discovery/node_cpus.h"
#include "privileged-helper/gpu/gpu_grants.h"
#include "privileged-helper/grants/attachments.h"
#include "privileged-helper/grants/cdi_specs.h"
#include "privileged-helper/grants/fixed_family.h"
#include "privileged-helper/grants/grant_book.h"
#include "privileged-helper/grants/grant_journal.h"
#include "privileged-helper/grants/host_source.h"
#include "privileged-helper/grants/node_source.h"
#include "privileged-helper/grants/pod_devices.h"
#include "privileged-helper/grants/pod_events.h"
#include "privileged-helper/grants/pod_links.h"
#include "privileged-helper/grants/sandbox_table.h"
#include "privileged-helper/helper/service.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/nri/plugin.h"
#include "privileged-helper/process/acceptor.h"
#include "privileged-helper/process/capabilities.h"
#include "privileged-helper/process/confinement.h"
#include "privileged-helper/verbs/verbs_probe.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {
namespace {

// A full node's pods can all be prepared at once.
constexpr FedServer::Limits kLimits = {.request_size = 1 << 20,
                                       .calls_per_connection = 16,
                                       .threads = 1024,
                                       .buffers = 256 << 20};

struct Settings {
  std::string config;
  std::string node_name = DefaultNodeName();
  std::string node_ips;
  uint32_t agent_uid = 1717;
  std::string socket = kDefaultHelperSocket;
  std::string host_socket = kDefaultHostHelperSocket;
  std::string nri_socket = "/run/nri/nri.sock";
  std::string cdi_directory = "/run/cdi";
  std::string state_directory = "/var/lib/drawbridge";
  std::string sysctl_directory = "/proc/sys/net";
  std::string dhcp_client = "/usr/sbin/udhcpc";
  std::string vendor_cdi_directory = "/etc/cdi";
  std::string cgroup_directory = kCgroupFolder;
  std::string cpu_manager_state = kCpuManagerStateFile;
};

absl::StatusOr<Lender::Options> LenderOptions(const Settings& settings) {
  Lender::Options options{
      .journal_directory = settings.state_directory + "/leases",
      .sysctl_directory = settings.sysctl_directory};
  for (absl::string_view text :
       absl::StrSplit(settings.node_ips, ',', absl::SkipEmpty())) {
    std::optional<IpPrefix> address = ParseIpAddress(text);
    if (!address)
      return absl::InvalidArgumentError(
          absl::StrCat("--node-ips: ", Quoted(text), " is not an IP address"));
    options.survey.node_addresses.push_back(*address);
  }
  return options;
}

absl::Status Run(const Settings& settings) {
  ASSIGN_OR_RETURN(v1::NodeConfig config,
                   LoadNodeConfig(settings.config, settings.node_name));
  ASSIGN_OR_RETURN(Lender::Options lender_options, LenderOptions(settings));
  ASSIGN_OR_RETURN(
      const bool can_run_dhcp,
      KeepOnlyNetworkCapabilities(config.net().claim_limits().deny_dhcp()
                                      ? std::vector<int>()
                                      : ConfinedProcess::NeededCapabilities()));
  RETURN_IF_ERROR(ConfineProcess(
      {.own = {settings.state_directory, settings.cdi_directory,
               std::filesystem::absolute(settings.socket).parent_path()},
       .of_kernel = {settings.sysctl_directory, "/sys/bus/pci/drivers",
                     "/dev"}},
      {.runs_dhcp_client = can_run_dhcp}));
  StartGrpc();

  ChangeSignal changes;
  GrantJournal journal(&changes, Outlasts::kPowerCut);
  RETURN_IF_ERROR(journal.Open(settings.state_directory + "/grants"));
  CdiSpecs specs;
  RETURN_IF_ERROR(specs.Open(settings.cdi_directory));
  VerbsProbe verbs;
  lender_options.addition = &verbs;
  ASSIGN_OR_RETURN(std::unique_ptr<Lender> lender,
                   Lender::Start(lender_options, &changes));
  NodeSource node_source(std::move(lender));
  HostSource host_source(settings.host_socket, settings.node_name, &changes);
  PodLinks links({.sysctls = settings.sysctl_directory,
                  .dhcp_program = can_run_dhcp ? settings.dhcp_client : "",
                  .always_keeps_routes = config.net().always_keep_routes()});
  PodDevices devices(config.net(), &node_source, &host_source, &links);
  CpuGrants cpus(
      {config.cpu(), settings.cgroup_directory, settings.cpu_manager_state},
      &journal, &changes);
  GpuGrants gpus(config.gpu(),
                 {settings.vendor_cdi_directory, settings.cdi_directory});
  DevGrants discovered(config.dev(), &journal);
  const FixedFamilies fixed = {{v1::FAMILY_DEV, &discovered},
                               {v1::FAMILY_CPU, &cpus},
                               {v1::FAMILY_GPU, &gpus}};
  SandboxTable sandboxes;
  Attachments attachments(&journal, &devices, fixed, &specs, &sandboxes);
  RETURN_IF_ERROR(attachments.Recover());
  GrantBook grants(std::move(config), &journal, &devices, fixed, &attachments);
  CpuPinning pinning(&cpus, &journal,
                     settings.state_directory + "/cpus-pinned.json");
  PodEvents pod_events(&journal, &attachments, &sandboxes, &pinning);

  ASSIGN_OR_RETURN(const UniqueFd listener,
                   ListenOnUnixSocket(settings.socket));
  std::stop_source stopping;
  HelperService service(&grants, &changes, stopping.get_token());
  FedServer server(&service, kLimits);
  const std::jthread upkeep(
      [&](const std::stop_token& stop) { attachments.Run(&changes, stop); });
  const std::jthread rescans([&](const std::stop_token& stop) {
    WatchFixedFamilies(fixed, &changes, stop);
  });
  const std::jthread plugin([&](const std::stop_token& stop) {
    RunNriPlugin(settings.nri_socket, &pod_events, stop);
  });
  const std::jthread acceptor([&](const std::stop_token& stop) {
    AcceptConnections(listener, stop, [&](UniqueFd connection, uid_t uid) {
      LOG_IF(WARNING, uid != settings.agent_uid)
          << "refused uid " << uid << " a connection: not the agent's uid";
      if (uid == settings.agent_uid)
        server.AddConnection(std::move(connection));
    });
  });
  WaitForStopSignal();
  stopping.request_stop();
  return absl::OkStatus();
}

}  // namespace

}  // namespace drawbridge

int main(int argc, char** argv) {
  if (argc == 2 &&
      !drawbridge::Environment(drawbridge::kDhcpEventVariable).empty()) {
    std::cout << drawbridge::DhcpEventLine(argv[1]);
    return 0;
  }
  drawbridge::Settings settings;
  const drawbridge::CommandLine command{
      .program = "drawbridge-helper",
      .usage = "[FLAG...]",
      .summary =
          "Lists a node's devices and puts them into pods, for "
          "drawbridge-agent. Needs\nCAP_NET_ADMIN and CAP_SYS_ADMIN in the "
          "node.",
      .flags = {
          {"config", "FILE",
           "The node configuration. Without it, the defaults apply.",
           &settings.config},
          {"node-name", "NAME", "This node's name.", &settings.node_name},
          {"node-ips", "IP,...",
           "The node's addresses. Their links are never offered.",
           &settings.node_ips},
          {"agent-uid", "UID", "The only user who may connect.",
           &settings.agent_uid},
          {"socket", "PATH", "Where to listen for the agent.",
           &settings.socket},
          {"host-socket", "PATH",
           "The host helper's socket, which need not exist.",
           &settings.host_socket},
          {"nri-socket", "PATH", "The container runtime's NRI socket.",
           &settings.nri_socket},
          {"cdi-dir", "DIR", "Where the container runtime reads CDI specs.",
           &settings.cdi_directory},
          {"state-dir", "DIR", "Where grants and leases are recorded.",
           &settings.state_directory},
          {"sysctl-dir", "DIR", "A writable mount of /proc/sys/net.",
           &settings.sysctl_directory},
          {"dhcp-client", "PATH", "BusyBox's udhcpc.", &settings.dhcp_client},
          {"vendor-cdi-dir", "DIR",
           "A further folder in which GPU vendors' CDI specs may be.",
           &settings.vendor_cdi_directory},
          {"cgroup-dir", "DIR", "A mount of the node's /sys/fs/cgroup.",
           &settings.cgroup_directory},
          {"cpu-manager-state", "FILE",
           "The kubelet's file of that name, which need not exist.",
           &settings.cpu_manager_state},
      }};
  drawbridge::ParseOrExit(command, argc, argv);
  drawbridge::InitDaemon(command.program);
  return drawbridge::ExitStatus(command, drawbridge::Run(settings));
}
