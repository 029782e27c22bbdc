#include "unprivileged-agent/cpu/cpu_packing.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "base/cpu_set.h"
#include "unprivileged-agent/cpu/cpu_topology.h"

namespace drawbridge {
namespace {

constexpr std::array kLevels = {&Cpu::socket, &Cpu::numa_node, &Cpu::cache};

// Whole cores while they fit, then threads of cores that are already in use.
CpuSet PackByCore(const CpuTopology& topology, const CpuSet& free,
                  size_t count) {
  std::vector<CpuSet> whole;
  std::vector<CpuSet> rest;
  for (auto& [core, threads] : topology.GroupBy(&Cpu::core, free))
    (threads == topology.cores.at(core) ? whole : rest)
        .push_back(std::move(threads));
  std::ranges::stable_sort(whole, std::greater(), &CpuSet::size);
  std::ranges::stable_sort(rest, std::greater(), &CpuSet::size);
  CpuSet taken;
  for (const CpuSet& threads : whole) {
    if (taken.size() + threads.size() <= count) {
      AddAll(threads, &taken);
    } else {
      rest.push_back(threads);
    }
  }
  for (const CpuSet& threads : rest) {
    for (const int cpu : threads) {
      if (taken.size() < count) taken.insert(cpu);
    }
  }
  return taken;
}

CpuSet PackAt(size_t level, const CpuTopology& topology, const CpuSet& free,
              size_t count) {
  if (level == kLevels.size()) return PackByCore(topology, free, count);
  std::map<int, CpuSet> groups = topology.GroupBy(kLevels.at(level), free);
  CpuSet taken;
  while (taken.size() < count && !groups.empty()) {
    const size_t needed = count - taken.size();
    // Of the groups with room, the one that needs the fewest cores, and then
    // the fullest. If none has room, the emptiest.
    auto rank = [&](const std::pair<const int, CpuSet>& group) {
      const auto size = static_cast<int64_t>(group.second.size());
      if (group.second.size() < needed)
        return std::tuple(true, size_t{0}, -size);
      return std::tuple(
          false,
          topology
              .GroupBy(&Cpu::core, PackByCore(topology, group.second, needed))
              .size(),
          size);
    };
    auto best = std::ranges::min_element(groups, {}, rank);
    AddAll(PackAt(level + 1, topology, best->second, needed), &taken);
    groups.erase(best);
  }
  return taken;
}

}  // namespace

CpuSet PackCpus(const CpuTopology& topology, const CpuSet& free, size_t count) {
  return PackAt(0, topology, free, count);
}

}  // namespace drawbridge
