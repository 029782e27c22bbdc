// How a machine's online CPUs are arranged, from sysfs.
//
// hwloc does not serve here: it renumbers or omits the kernel's own ids, which
// dra-driver-cpu's attributes need, and takes another root only from the
// environment.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_TOPOLOGY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_TOPOLOGY_H_

#include <map>
#include <string>

#include "base/cpu_set.h"
#include "base/sysfs.h"

namespace drawbridge {

struct Cpu {
  int socket = 0;
  // The kernel's number, which can repeat even within a socket.
  int core_id = 0;
  // The lowest CPU of its core, and of its last-level cache.
  int core = 0;
  int cache = 0;
  // These two are -1 if there is none.
  int l3_id = -1;
  int numa_node = -1;
  // "standard", "p-core" or "e-core".
  std::string type = "standard";
};

struct CpuTopology {
  std::map<int, Cpu> cpus;
  // The threads of each core, by Cpu::core.
  std::map<int, CpuSet> cores;
  // The CPUs that are near each PCIe root.
  std::map<std::string, CpuSet> pcie_roots;

  CpuSet Online() const;
  bool HasSmt() const;

  // Those of `some` that are online, by one of their fields.
  std::map<int, CpuSet> GroupBy(int Cpu::* field, const CpuSet& some) const;

  // Those of `some` whose every sibling is among them.
  CpuSet WholeCores(const CpuSet& some) const;
};

CpuSet ReadOnlineCpus(const Sysfs& sysfs);
CpuTopology ReadCpuTopology(const Sysfs& sysfs);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_TOPOLOGY_H_
