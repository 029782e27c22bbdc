#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_DEVICE_MAP_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_DEVICE_MAP_H_

#include <cstddef>
#include <string>
#include <vector>

#include "unprivileged-agent/cel/device_selector.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// A device that a claim has, whole or in part.
struct DeviceUse {
  const Json* claim = nullptr;
  // An entry of its status.allocation.devices.results.
  const Json* result = nullptr;
};

struct MappedNode {
  // Empty for a node that stands for all those that the user cannot see.
  std::string name;
  // Why the pod cannot run there, as "it is cordoned"; empty if it may.
  std::string why_not;
};

struct MappedDevice : SelectedDevice {
  std::string pool;
  // Indexes of the nodes that can use it.
  std::vector<size_t> nodes;
  std::vector<DeviceUse> uses;

  std::string name() const { return TextAt(*entry, "name"); }
  bool is_shareable() const {
    return JsonAt(*entry, "allowMultipleAllocations") == true;
  }
  // "lab0 on node1".
  std::string Describe() const;
};

// The cluster's devices and nodes, as the scheduler sees them for one pod. It
// points into the ClusterView. Where that lacks something, it assumes what
// favours the pod.
struct DeviceMap {
  explicit DeviceMap(const ClusterView& view);

  // Whether the pod may run on a node of that name.
  bool Allows(const std::string& node) const;

  std::vector<MappedNode> nodes;
  std::vector<MappedDevice> devices;
  // Of each pool, only those of its latest generation.
  std::vector<const Json*> slices;
};

// The first of a node's or a device's taints that keeps off a pod or a request
// with these tolerations, as "key:effect"; empty for none.
std::string UntoleratedTaint(const Json::array_t& taints,
                             const Json::array_t& tolerations);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_DEVICE_MAP_H_
