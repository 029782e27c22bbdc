#include "unprivileged-agent/cli/machine_devices.h"

#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/command_line.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "privileged-helper/discovery/device_nodes.h"
#include "privileged-helper/discovery/gpu_devices.h"
#include "privileged-helper/discovery/node_cpus.h"
#include "privileged-helper/discovery/node_rules.h"
#include "privileged-helper/discovery/survey.h"
#include "privileged-helper/discovery/survey_facts.h"
#include "privileged-helper/verbs/verbs_probe.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/cli/captured_facts.h"
#include "unprivileged-agent/cli/host_client.h"
#include "unprivileged-agent/cpu/cpu_topology.h"

namespace drawbridge {
namespace {

// This namespace's devices, and those that a host helper would lend the caller.
absl::StatusOr<v1::DeviceList> NetDevicesHere(const std::string& host_socket,
                                              const v1::NetConfig& config,
                                              const DeviceNodes& nodes) {
  ASSIGN_OR_RETURN(std::vector<v1::Device> own, SurveyDevices({}));
  VerbsProbe().AddFacts(&own);
  const absl::StatusOr<v1::DeviceList> from_host = ListHostDevices(host_socket);
  if (!from_host.ok() && !absl::IsNotFound(from_host.status()))
    std::cerr << "Note: " << from_host.status().message() << ".\n";
  const v1::DeviceList lent = from_host.value_or(v1::DeviceList());
  // On the host itself, both see the same virtual link, under different ids.
  for (const v1::Device& device : lent.devices()) {
    std::erase_if(own, [&](const v1::Device& one) {
      return !one.has_rdma() && one.link().name() == device.link().name() &&
             one.link().mac() == device.link().mac();
    });
  }
  return NodeInventory(own, {lent.devices().begin(), lent.devices().end()},
                       config, &nodes);
}

absl::StatusOr<v1::DeviceList> CapturedNetDevices(const std::string& sysroot,
                                                  const v1::NetConfig& config) {
  ASSIGN_OR_RETURN(const SurveyFacts facts, ReadCapturedFacts(sysroot));
  return NodeInventory(DescribeDevices(facts, {.sysfs = Sysfs(sysroot)}), {},
                       config, nullptr);
}

}  // namespace

std::vector<Flag> Machine::Flags() {
  return {
      {"sysroot", "DIR",
       "Look at a captured tree, which holds sys/, in place of this machine.",
       &sysroot},
      {"host-socket", "PATH", "The host helper's socket, which need not exist.",
       &host_socket}};
}

absl::StatusOr<v1::DeviceList> DiscoverDevices(const Machine& machine,
                                               const v1::NodeConfig& config) {
  const bool is_here = machine.sysroot.empty();
  const DeviceNodes nodes(Sysfs(), "");
  ASSIGN_OR_RETURN(
      v1::DeviceList list,
      is_here ? NetDevicesHere(machine.host_socket, config.net(), nodes)
              : CapturedNetDevices(machine.sysroot, config.net()));
  *list.add_devices() = CpuPoolDevice(
      is_here ? ReadNodeCpus(config.cpu(), kCgroupFolder, kCpuManagerStateFile)
              : DivideCpus(config.cpu(), ReadOnlineCpus(Sysfs(machine.sysroot)),
                           {}));
  for (v1::Device& gpu : SurveyGpus(machine.sysroot)) {
    ApplyGpuRules(config.gpu(), is_here ? &nodes : nullptr, &gpu);
    *list.add_devices() = std::move(gpu);
  }
  return list;
}

}  // namespace drawbridge
