#include "unprivileged-agent/cpu/cpu_layout.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/string_view.h"
#include "base/cpu_set.h"
#include "proto/settings.pb.h"
#include "settings/node_config.h"
#include "unprivileged-agent/cpu/cpu_topology.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/devices/topology.h"
#include "unprivileged-agent/kube/quantity.h"

namespace drawbridge {
namespace {

std::vector<CpuDevice> Groups(absl::string_view prefix,
                              const std::map<int, CpuSet>& groups) {
  std::vector<CpuDevice> devices;
  devices.reserve(groups.size());
  // A kernel without NUMA has one group, with no number.
  for (const auto& [number, cpus] : groups)
    devices.push_back(
        {absl::StrFormat("cpudev%s%03d", prefix, std::max(number, 0)), cpus});
  return devices;
}

void AddPcieRoots(const CpuTopology& topology, const CpuSet& cpus,
                  Offer* offer) {
  // A device may have 48 values in all.
  constexpr size_t kMaxRoots = 32;
  std::vector<std::string> roots;
  for (const auto& [root, near] : topology.pcie_roots) {
    if (roots.size() < kMaxRoots && !Intersection(near, cpus).empty())
      roots.push_back(root);
  }
  if (!roots.empty()) offer->attributes.push_back({kPcieRootAttribute, roots});
}

}  // namespace

std::vector<CpuDevice> LayOutCpus(const v1::CpuConfig& config,
                                  const CpuTopology& topology,
                                  const CpuSet& offered) {
  const CpuSet cpus = config.whole_cores_only()
                          ? topology.WholeCores(offered)
                          : Intersection(offered, topology.Online());
  if (cpus.empty()) return {};
  if (config.mode() == kCoreMode)
    return Groups("core", topology.GroupBy(&Cpu::core, cpus));
  if (config.mode() == kCacheMode)
    return Groups("cache", topology.GroupBy(&Cpu::cache, cpus));
  if (config.mode() == kNumaNodeMode)
    return Groups("node", topology.GroupBy(&Cpu::numa_node, cpus));
  if (config.mode() == kGroupedMode) {
    if (config.group_by() == "machine") return {{"cpudevmachine", cpus}};
    return config.group_by() == "socket"
               ? Groups("socket", topology.GroupBy(&Cpu::socket, cpus))
               : Groups("numa", topology.GroupBy(&Cpu::numa_node, cpus));
  }
  // Siblings are neighbours, so that the scheduler's first fit takes whole
  // cores.
  std::map<int, CpuSet> by_number;
  for (const auto& [core, threads] : topology.GroupBy(&Cpu::core, cpus)) {
    for (const int cpu : threads)
      by_number.emplace(by_number.size(), CpuSet{cpu});
  }
  return Groups("", by_number);
}

Offer CpuOffer(const v1::CpuConfig& config, const CpuTopology& topology,
               const CpuDevice& device) {
  Offer offer{.device = {device.id()}, .name = device.name};
  auto add = [&](const char* name, int64_t value) {
    offer.attributes.push_back({name, value});
  };
  auto is_uniform = [&](int Cpu::* field) {
    return topology.GroupBy(field, device.cpus).size() == 1;
  };
  const Cpu& first = topology.cpus.at(*device.cpus.begin());
  const auto size = static_cast<int64_t>(device.cpus.size());
  const bool is_individual = config.mode() == kIndividualMode;
  const bool is_grouped = config.mode() == kGroupedMode;

  if (is_uniform(&Cpu::numa_node) && first.numa_node >= 0) {
    for (const char* name :
         {kNumaNodeAttribute, kDraNetNumaNodeAttribute, "numaNodeID"})
      add(name, first.numa_node);
  }
  if (config.pcie_roots()) AddPcieRoots(topology, device.cpus, &offer);
  if (is_uniform(&Cpu::socket)) add("socketID", first.socket);
  offer.attributes.push_back({"smtEnabled", topology.HasSmt()});
  if (is_individual) {
    add("cpuID", *device.cpus.begin());
  } else {
    add("numCPUs", size);
  }
  if (is_individual || config.mode() == kCoreMode) {
    add("coreID", first.core_id);
    offer.attributes.push_back({"coreType", first.type});
  }
  if (!is_grouped && is_uniform(&Cpu::l3_id)) add("cacheL3ID", first.l3_id);
  if (const std::string list = FormatCpuList(device.cpus);
      !is_individual && !is_grouped && list.size() <= kMaxAttributeSize)
    offer.attributes.push_back({"cpuset", list});

  if (is_grouped) {
    offer.capacity["cpu"] = CountQuantity(size);
    offer.fields["allowMultipleAllocations"] = true;
  }
  return offer;
}

}  // namespace drawbridge
