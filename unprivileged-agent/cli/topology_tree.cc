#include "unprivileged-agent/cli/topology_tree.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "base/cpu_set.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/cpu/cpu_topology.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/devices/pci.h"
#include "unprivileged-agent/devices/topology.h"
#include "unprivileged-agent/gpu/gpu_family.h"
#include "unprivileged-agent/net/net_attributes.h"

namespace drawbridge {
namespace {

struct Branch {
  std::string label;
  std::vector<Branch> children;
};

void Draw(const Branch& branch, const std::string& indent, std::string* text) {
  absl::StrAppend(text, Printable(branch.label), "\n");
  for (const Branch& child : branch.children) {
    const bool is_last = &child == &branch.children.back();
    absl::StrAppend(text, indent, is_last ? "`-- " : "|-- ");
    Draw(child, indent + (is_last ? "    " : "|   "), text);
  }
}

std::string Counted(size_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string JoinKnown(std::vector<std::string> parts) {
  std::erase(parts, "");
  return absl::StrJoin(parts, ", ");
}

Branch CpuBranch(const CpuTopology& topology, const CpuSet& cpus) {
  CpuSet sockets;
  for (const auto& [socket, unused] : topology.GroupBy(&Cpu::socket, cpus))
    sockets.insert(socket);
  Branch branch{
      absl::StrCat("CPUs ", FormatCpuList(cpus), ": ",
                   Counted(topology.GroupBy(&Cpu::core, cpus).size(), "core"),
                   ", socket ", FormatCpuList(sockets))};
  std::map<std::string, CpuSet> by_type;
  for (const int cpu : cpus) by_type[topology.cpus.at(cpu).type].insert(cpu);
  for (const auto& [type, some] : by_type) {
    if (by_type.size() > 1)
      branch.children.push_back({absl::StrCat(
          FormatCpuList(some), ": ",
          Counted(topology.GroupBy(&Cpu::core, some).size(), type))});
  }
  const std::map<int, CpuSet> caches = topology.GroupBy(&Cpu::cache, cpus);
  for (const auto& [cache, some] : caches) {
    if (caches.size() > 1)
      branch.children.push_back(
          {absl::StrCat(FormatCpuList(some), ": one last-level cache")});
  }
  return branch;
}

template <typename Value>
Value ValueOf(const std::vector<Attribute>& attributes, const std::string& name,
              const Value& otherwise = {}) {
  auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? otherwise : std::get<Value>(found->value);
}

// Labels, by NUMA node and then by PCIe root. An unknown node is -1.
using DeviceLabels =
    std::map<int64_t, std::map<std::string, std::vector<Branch>>>;

DeviceLabels LabelDevices(const std::string& sysroot,
                          const v1::Inventory& devices) {
  const GpuFamily gpus(v1::GpuConfig(), sysroot);
  const Sysfs sysfs(sysroot);
  const PciNames pci_names;
  DeviceLabels labels;
  auto add = [&](const std::vector<Attribute>& attributes,
                 const std::string& label) {
    labels[ValueOf<int64_t>(attributes, kNumaNodeAttribute, -1)]
          [ValueOf<std::string>(attributes, kPcieRootAttribute, "unknown")]
              .push_back({label});
  };
  for (const v1::NetDevice& device : devices.net().devices()) {
    const std::vector<Attribute> attributes =
        NetAttributes(device, sysfs, pci_names);
    // A virtual link is nowhere in the machine.
    if (ValueOf<std::string>(attributes, kPcieRootAttribute).empty()) continue;
    const v1::Rdma& rdma = device.rdma();
    add(attributes,
        absl::StrCat(
            "NIC ", NetDeviceName(device), ": ",
            JoinKnown({device.link().name(), rdma.name(), rdma.link_layer(),
                       rdma.rate_gbps() > 0
                           ? absl::StrCat(rdma.rate_gbps(), " Gb/s")
                           : "",
                       ValueOf<std::string>(attributes, "pciDevice")})));
  }
  for (const v1::Gpu& gpu : devices.gpus()) {
    const std::vector<Attribute> attributes =
        gpus.Describe(gpu).front().attributes;
    add(attributes,
        absl::StrCat(gpu.is_accelerator() ? "accelerator " : "GPU ",
                     GpuDeviceName(gpu), ": ",
                     JoinKnown({ValueOf<std::string>(attributes, "model"),
                                gpu.nodes(0)})));
  }
  return labels;
}

}  // namespace

std::string DrawTopology(const std::string& sysroot,
                         const v1::Inventory& devices) {
  const Sysfs sysfs(sysroot);
  const CpuTopology topology = ReadCpuTopology(sysfs);
  const CpuSet online = topology.Online();
  std::map<int, CpuSet> cpus = topology.GroupBy(&Cpu::numa_node, online);
  DeviceLabels labels = LabelDevices(sysroot, devices);
  for (const auto& [node, unused] : ReadNumaNodes(sysfs)) labels[node];
  for (const auto& [node, unused] : cpus) labels[node];

  Branch machine{absl::StrCat(
      "Machine: ", Counted(online.size(), "CPU"), ", ",
      Counted(topology.cores.size(), "core"), ", ",
      Counted(topology.GroupBy(&Cpu::socket, online).size(), "socket"), ", ",
      Counted(labels.size() - labels.count(-1), "NUMA node"))};
  for (const auto& [node, roots] : labels) {
    Branch& branch = machine.children.emplace_back(Branch{
        node < 0 ? "NUMA node unknown" : absl::StrCat("NUMA node ", node)});
    if (const CpuSet& own = cpus[static_cast<int>(node)]; !own.empty()) {
      branch.children.push_back(CpuBranch(topology, own));
    } else if (node >= 0) {
      branch.label += ": no CPUs";
    }
    for (const auto& [root, leaves] : roots)
      branch.children.push_back({"PCIe root " + root, leaves});
  }
  if (labels.contains(-1))
    std::ranges::rotate(machine.children, machine.children.begin() + 1);
  std::string text;
  Draw(machine, "", &text);
  return text;
}

}  // namespace drawbridge
