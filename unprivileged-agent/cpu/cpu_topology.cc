#include "unprivileged-agent/cpu/cpu_topology.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/cpu_set.h"
#include "base/files.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "unprivileged-agent/devices/topology.h"

namespace drawbridge {
namespace {

constexpr char kCpuFolder[] = "devices/system/cpu";

std::string FileOfCpu(int cpu, absl::string_view file) {
  return absl::StrCat(kCpuFolder, "/cpu", cpu, "/", file);
}

int ReadInteger(const Sysfs& sysfs, const std::string& path, int otherwise) {
  int number = 0;
  return absl::SimpleAtoi(sysfs.Read(path), &number) && number >= 0 ? number
                                                                    : otherwise;
}

int LowestOnline(const CpuSet& group, const CpuSet& online, int otherwise) {
  auto lowest = std::ranges::find_if(
      group, [&](int cpu) { return online.contains(cpu); });
  return lowest == group.end() ? otherwise : *lowest;
}

void ReadCaches(const Sysfs& sysfs, int id, const CpuSet& online, Cpu* cpu) {
  cpu->cache = cpu->core;
  int last_level = 0;
  for (const std::string& index :
       ListDirectory(sysfs.Path(FileOfCpu(id, "cache")))) {
    const std::string folder =
        FileOfCpu(id, absl::StrCat("cache/", index, "/"));
    const int level = ReadInteger(sysfs, folder + "level", 0);
    // Level 1 is never shared beyond a core, and level 4 is a memory's cache.
    if (level < 2 || level > 3 || level <= last_level) continue;
    last_level = level;
    cpu->cache = LowestOnline(ReadCpuSet(sysfs, folder + "shared_cpu_list",
                                         folder + "shared_cpu_map"),
                              online, id);
    if (level == 3) cpu->l3_id = ReadInteger(sysfs, folder + "id", cpu->cache);
  }
}

// Intel's kernels list them, Arm's give a capacity, and without either they are
// the cores with both fewer threads and a lower base clock.
CpuSet EfficiencyCpus(const Sysfs& sysfs, const CpuTopology& topology) {
  CpuSet slow = CpusIn(sysfs.Read("devices/cpu_atom/cpus"));
  if (!slow.empty()) return slow;
  std::map<int, int> capacity;
  std::map<int, int> clock;
  int top_capacity = 0;
  int top_clock = 0;
  for (const auto& [id, cpu] : topology.cpus) {
    top_capacity = std::max(
        top_capacity,
        capacity[id] = ReadInteger(sysfs, FileOfCpu(id, "cpu_capacity"), 0));
    top_clock = std::max(
        top_clock, clock[id] = ReadInteger(
                       sysfs, FileOfCpu(id, "cpufreq/base_frequency"), 0));
  }
  const bool has_smt = topology.HasSmt();
  for (const auto& [id, cpu] : topology.cpus) {
    // Cores of one kind can differ by a few percent.
    if ((capacity[id] > 0 && capacity[id] < top_capacity / 4 * 3) ||
        (has_smt && topology.cores.at(cpu.core).size() == 1 && clock[id] > 0 &&
         clock[id] < top_clock))
      slow.insert(id);
  }
  return slow;
}

}  // namespace

CpuSet CpuTopology::Online() const {
  CpuSet online;
  for (const auto& [id, cpu] : cpus) online.insert(id);
  return online;
}

bool CpuTopology::HasSmt() const { return cores.size() < cpus.size(); }

std::map<int, CpuSet> CpuTopology::GroupBy(int Cpu::* field,
                                           const CpuSet& some) const {
  std::map<int, CpuSet> groups;
  for (const int id : some) {
    if (auto cpu = cpus.find(id); cpu != cpus.end())
      groups[cpu->second.*field].insert(id);
  }
  return groups;
}

CpuSet CpuTopology::WholeCores(const CpuSet& some) const {
  CpuSet whole;
  for (const auto& [core, threads] : GroupBy(&Cpu::core, some)) {
    if (threads == cores.at(core)) AddAll(threads, &whole);
  }
  return whole;
}

CpuSet ReadOnlineCpus(const Sysfs& sysfs) {
  CpuSet online = CpusIn(sysfs.Read(absl::StrCat(kCpuFolder, "/online")));
  if (!online.empty()) return online;
  // A captured tree can lack that file.
  for (const std::string& name : ListDirectory(sysfs.Path(kCpuFolder))) {
    if (int id = 0; name.starts_with("cpu") &&
                    absl::SimpleAtoi(name.substr(3), &id) && id >= 0 &&
                    id < kMaxCpus && sysfs.Read(FileOfCpu(id, "online")) != "0")
      online.insert(id);
  }
  return online;
}

CpuTopology ReadCpuTopology(const Sysfs& sysfs) {
  const CpuSet online = ReadOnlineCpus(sysfs);
  CpuTopology topology;
  for (const int id : online) {
    Cpu& cpu = topology.cpus[id];
    cpu.socket =
        ReadInteger(sysfs, FileOfCpu(id, "topology/physical_package_id"), 0);
    cpu.core_id = ReadInteger(sysfs, FileOfCpu(id, "topology/core_id"), id);
    CpuSet siblings =
        ReadCpuSet(sysfs, FileOfCpu(id, "topology/thread_siblings_list"),
                   FileOfCpu(id, "topology/thread_siblings"));
    if (siblings.empty())
      siblings = CpusIn(sysfs.Read(FileOfCpu(id, "topology/core_cpus_list")));
    cpu.core = LowestOnline(siblings, online, id);
    topology.cores[cpu.core].insert(id);
    ReadCaches(sysfs, id, online, &cpu);
    for (const std::string& name :
         ListDirectory(sysfs.Path(FileOfCpu(id, "")))) {
      if (int node = 0;
          name.starts_with("node") && absl::SimpleAtoi(name.substr(4), &node))
        cpu.numa_node = node;
    }
  }
  // Older kernels link a CPU to its node only from the node's side.
  for (const auto& [node, cpus] : ReadNumaNodes(sysfs)) {
    for (const int id : Intersection(cpus, online)) {
      if (topology.cpus[id].numa_node < 0) topology.cpus[id].numa_node = node;
    }
  }
  if (const CpuSet slow = EfficiencyCpus(sysfs, topology); !slow.empty()) {
    for (auto& [id, cpu] : topology.cpus)
      cpu.type = slow.contains(id) ? "e-core" : "p-core";
  }
  std::set<std::string> roots;
  for (const std::string& name : ListDirectory(sysfs.Path("devices")))
    roots.insert("devices/" + name);
  // On some machines a root lies below a platform device.
  for (const std::string& bus : ListDirectory(sysfs.Path("class/pci_bus"))) {
    const std::string folder = sysfs.Resolve("class/pci_bus/" + bus);
    roots.insert(folder.substr(0, folder.rfind("/pci_bus/")));
  }
  for (const std::string& root : roots) {
    const std::string name = root.substr(root.rfind('/') + 1);
    if (!name.starts_with("pci") || !absl::StrContains(name, ':')) continue;
    const std::string bus =
        absl::StrCat(root, "/pci_bus/", name.substr(3), "/");
    topology.pcie_roots[Printable(name)] =
        ReadCpuSet(sysfs, bus + "cpulistaffinity", bus + "cpuaffinity");
  }
  return topology;
}

}  // namespace drawbridge
