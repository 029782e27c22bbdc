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
#include "base/this_node.h"
#include "inventory/device_nodes.h"
#include "inventory/gpu_devices.h"
#include "inventory/node_cpus.h"
#include "inventory/node_rules.h"
#include "inventory/scan.h"
#include "inventory/scan_facts.h"
#include "inventory/verbs_probe.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/device_parts.h"
#include "unprivileged-agent/cli/captured_facts.h"
#include "unprivileged-agent/cli/host_client.h"
#include "unprivileged-agent/cpu/cpu_topology.h"
#include "unprivileged-agent/net/quota_choice.h"

namespace drawbridge {
namespace {

// A user's node has none of the host's links as its own.
void LeaveToHost(bool is_known_user, v1::NetDevice* device) {
  const char* why = is_known_user ? "the host's policy does not lend it to "
                                    "you, or another user has reserved it"
                                  : "the host's policy does not name you";
  if (!device->has_link() && !CanMoveRdma(*device)) return;
  device->set_origin(v1::NetDevice::HOST);
  if (CanMoveLink(*device)) device->set_why_link_cannot_move(why);
  if (CanMoveRdma(*device)) device->mutable_rdma()->set_unusable(why);
}

// This namespace's devices, and those that a host helper would lend the caller.
absl::StatusOr<v1::NetDeviceList> NetDevicesHere(const std::string& host_socket,
                                                 const std::string& node_name,
                                                 const v1::NetConfig& config,
                                                 const DeviceNodes& nodes) {
  ASSIGN_OR_RETURN(std::vector<v1::NetDevice> own, ScanDevices({}));
  VerbsProbe().AddFacts(&own);
  const absl::StatusOr<v1::NetDeviceList> from_host =
      ListHostDevices(host_socket);
  if (!from_host.ok() && !absl::IsNotFound(from_host.status()))
    std::cerr << "Note: " << from_host.status().message() << ".\n";
  const v1::NetDeviceList lent = from_host.value_or(v1::NetDeviceList());
  // On the host itself, both see the same virtual link, under different ids.
  for (const v1::NetDevice& device : lent.devices()) {
    std::erase_if(own, [&](const v1::NetDevice& one) {
      return !one.has_rdma() && one.link().name() == device.link().name() &&
             one.link().mac() == device.link().mac();
    });
  }
  std::vector<v1::NetDevice> from_list(lent.devices().begin(),
                                       lent.devices().end());
  if (IsInUserNamespace()) {
    LeaveToOtherNodes(node_name, &from_list);
  } else if (geteuid() != 0 && !absl::IsNotFound(from_host.status())) {
    for (v1::NetDevice& device : own) LeaveToHost(from_host.ok(), &device);
  }
  v1::NetDeviceList list = NodeInventory(own, from_list, config, &nodes);
  QuotaChoice().Apply(&list);
  return list;
}

absl::StatusOr<v1::NetDeviceList> CapturedNetDevices(
    const std::string& sysroot, const v1::NetConfig& config) {
  ASSIGN_OR_RETURN(const ScanFacts facts, ReadCapturedFacts(sysroot));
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

absl::StatusOr<v1::Inventory> DiscoverDevices(const Machine& machine,
                                              const v1::NodeConfig& config) {
  const bool is_here = machine.sysroot.empty();
  const DeviceNodes nodes(Sysfs(), "");
  v1::Inventory list;
  ASSIGN_OR_RETURN(*list.mutable_net(),
                   is_here
                       ? NetDevicesHere(machine.host_socket, machine.node_name,
                                        config.net(), nodes)
                       : CapturedNetDevices(machine.sysroot, config.net()));
  *list.mutable_cpus() = ToCpuPool(
      is_here ? ReadNodeCpus(config.cpu(), kCgroupFolder, kCpuManagerStateFile)
              : DivideCpus(config.cpu(), ReadOnlineCpus(Sysfs(machine.sysroot)),
                           {}));
  for (v1::Gpu& gpu : ScanGpus(machine.sysroot)) {
    ApplyGpuRules(config.gpu(), is_here ? &nodes : nullptr, &gpu);
    *list.add_gpus() = std::move(gpu);
  }
  return list;
}

}  // namespace drawbridge
