#ifndef DRAWBRIDGE_INVENTORY_NODE_CPUS_H_
#define DRAWBRIDGE_INVENTORY_NODE_CPUS_H_

#include <string>

#include "base/cpu_set.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

inline constexpr char kCgroupFolder[] = "/sys/fs/cgroup";
inline constexpr char kCpuManagerStateFile[] =
    "/var/lib/kubelet/cpu_manager_state";

// The CPUs that a node's containers can run on.
struct NodeCpus {
  // The CPUs that a container gets when nobody confines it.
  CpuSet all;
  CpuSet memory_nodes;
  // The CPUs that claims and other containers divide between them.
  CpuSet offered;
  // Reserved CPUs, used only to keep the shared pool from being empty.
  CpuSet spare;
  // Why no claim can have CPUs; empty if claims can.
  std::string withheld;
  // How to make the CPUs available, where `withheld` does not say.
  std::string remedy;

  // The driver is off, or something else sets containers' CPUs.
  bool is_unmanaged = false;

  std::string Explanation() const {
    return remedy.empty() ? withheld : withheld + "; " + remedy;
  }

  bool operator==(const NodeCpus&) const = default;
};

// Applies `config` to a machine's CPUs.
NodeCpus DivideCpus(const v1::CpuConfig& config, const CpuSet& all,
                    const CpuSet& memory_nodes);

// DivideCpus for the node whose cgroups, v1 or v2, are mounted at
// `cgroup_folder`. `manager_state_file` is the state of the kubelet's CPU
// manager, if it has one.
NodeCpus ReadNodeCpus(const v1::CpuConfig& config,
                      const std::string& cgroup_folder,
                      const std::string& manager_state_file);

// `cpus` as the agent is told of them, as yet with no assignments.
v1::CpuPool ToCpuPool(const NodeCpus& cpus);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_NODE_CPUS_H_
