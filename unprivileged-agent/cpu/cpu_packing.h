#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_PACKING_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_PACKING_H_

#include <cstddef>

#include "base/cpu_set.h"
#include "unprivileged-agent/cpu/cpu_topology.h"

namespace drawbridge {

// `count` of the `free` CPUs, on as few sockets, NUMA nodes, caches and cores
// as possible, and where they leave the largest gaps for later claims. Fewer
// only if too few are free.
CpuSet PackCpus(const CpuTopology& topology, const CpuSet& free, size_t count);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_PACKING_H_
