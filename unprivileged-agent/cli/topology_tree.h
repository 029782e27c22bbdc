#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_TOPOLOGY_TREE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_TOPOLOGY_TREE_H_

#include <string>

#include "proto/device.pb.h"

namespace drawbridge {

// The machine as a tree: NUMA nodes, their CPUs and PCIe roots, and below those
// the NICs and GPUs among `devices`, whether or not they are withheld.
std::string DrawTopology(const std::string& sysroot,
                         const v1::Inventory& devices);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_TOPOLOGY_TREE_H_
