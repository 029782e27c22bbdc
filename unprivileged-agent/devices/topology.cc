#include "unprivileged-agent/devices/topology.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/cpu_set.h"
#include "base/files.h"
#include "base/sysfs.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

CpuSet ReadCpuSet(const Sysfs& sysfs, const std::string& list_path,
                  const std::string& mask_path) {
  CpuSet cpus = CpusIn(sysfs.Read(list_path));
  if (!cpus.empty()) return cpus;
  std::string mask = sysfs.Read(mask_path);
  std::erase(mask, ',');
  for (size_t digit = 0; digit < std::min<size_t>(mask.size(), kMaxCpus / 4);
       ++digit) {
    uint32_t bits = 0;
    if (!absl::SimpleHexAtoi(mask.substr(mask.size() - 1 - digit, 1), &bits))
      return {};
    for (int bit = 0; bit < 4; ++bit) {
      if (bits >> bit & 1) cpus.insert(static_cast<int>(digit) * 4 + bit);
    }
  }
  return cpus;
}

std::map<int, CpuSet> ReadNumaNodes(const Sysfs& sysfs) {
  std::map<int, CpuSet> nodes;
  for (const std::string& name :
       ListDirectory(sysfs.Path("devices/system/node"))) {
    const std::string folder = "devices/system/node/" + name;
    if (int node = 0;
        name.starts_with("node") && absl::SimpleAtoi(name.substr(4), &node))
      nodes[node] = ReadCpuSet(sysfs, folder + "/cpulist", folder + "/cpumap");
  }
  return nodes;
}

// The node itself, then its nearest neighbours that are not on another socket.
std::vector<int64_t> NumaRules::NearNodes(
    int64_t node, const std::map<int, CpuSet>& nodes) const {
  constexpr size_t kMaxListed = 16;
  const std::vector<std::string> distances = absl::StrSplit(
      sysfs_.Read(absl::StrCat("devices/system/node/node", node, "/distance")),
      ' ', absl::SkipEmpty());
  if (distances.size() != nodes.size() ||
      !nodes.contains(static_cast<int>(node)))
    return {node};
  auto socket_of = [&](int64_t one) {
    const CpuSet& cpus = nodes.at(static_cast<int>(one));
    return cpus.empty() ? ""
                        : sysfs_.Read(absl::StrCat(
                              "devices/system/cpu/cpu", *cpus.begin(),
                              "/topology/physical_package_id"));
  };
  std::map<int, std::vector<int64_t>> by_distance;
  auto text = distances.begin();
  for (const auto& [other, cpus] : nodes) {
    if (int distance = 0; absl::SimpleAtoi(*text++, &distance) && other != node)
      by_distance[distance].push_back(other);
  }
  std::vector<int64_t> near = {node};
  if (by_distance.empty()) return near;
  const std::string socket = socket_of(node);
  for (const int64_t other : by_distance.begin()->second) {
    if (near.size() < kMaxListed &&
        (socket.empty() || socket_of(other).empty() ||
         socket_of(other) == socket))
      near.push_back(other);
  }
  return near;
}

void NumaRules::Apply(bool are_cpus, std::vector<Offer>* offers) const {
  if (!config_.numa_list() && !config_.assume_single_numa_node()) return;
  const std::map<int, CpuSet> nodes = ReadNumaNodes(sysfs_);
  // A kernel without NUMA lists no node.
  const bool assumes =
      config_.assume_single_numa_node() &&
      (nodes.empty() || (nodes.size() == 1 && nodes.contains(0)));
  for (Offer& offer : *offers) {
    if (assumes && std::ranges::count(offer.attributes, kNumaNodeAttribute,
                                      &Attribute::name) == 0) {
      for (const char* name : {kNumaNodeAttribute, kDraNetNumaNodeAttribute,
                               are_cpus ? "numaNodeID" : "numaNode"})
        offer.attributes.push_back({name, int64_t{0}, /*essential=*/true});
    }
    for (Attribute& attribute : offer.attributes) {
      // The operator's own attributes are text.
      if (const int64_t* node = std::get_if<int64_t>(&attribute.value);
          node != nullptr && config_.numa_list() && !are_cpus &&
          attribute.name == kNumaNodeAttribute)
        attribute.value = NearNodes(*node, nodes);
    }
  }
}

std::vector<Attribute> PciTopology(const Sysfs& sysfs,
                                   const std::string& address) {
  if (!IsPciAddress(address)) return {};
  std::vector<Attribute> attributes = {
      {"resource.kubernetes.io/pciBusID", address}};
  // On some machines the root lies below a platform device.
  for (absl::string_view part :
       absl::StrSplit(sysfs.Resolve(PciPath(address)), '/')) {
    if (!absl::StartsWith(part, "pci") || !absl::StrContains(part, ':'))
      continue;
    attributes.push_back({kPcieRootAttribute, std::string(part)});
    break;
  }
  if (int64_t node = 0;
      absl::SimpleAtoi(sysfs.Read(PciPath(address, "numa_node")), &node) &&
      node >= 0) {
    for (const char* name :
         {kNumaNodeAttribute, kDraNetNumaNodeAttribute, "numaNode"})
      attributes.push_back({name, node});
  }
  for (Attribute& attribute : attributes) attribute.essential = true;
  return attributes;
}

}  // namespace drawbridge
