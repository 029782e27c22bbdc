#ifndef DRAWBRIDGE_INVENTORY_NODE_RULES_H_
#define DRAWBRIDGE_INVENTORY_NODE_RULES_H_

#include <string>
#include <vector>

#include "inventory/device_nodes.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// A node's devices: its own and the host's, with a device that both see merged
// into one. Each that the node must keep, cannot use, or excludes by its
// configuration carries the reason. Device nodes are not checked if `nodes` is
// null.
v1::NetDeviceList NodeInventory(const std::vector<v1::NetDevice>& own,
                                const std::vector<v1::NetDevice>& from_host,
                                const v1::NetConfig& config,
                                const DeviceNodes* nodes);

// Withholds the host's devices that the user's other nodes have, and subtracts
// them from the quotas.
void LeaveToOtherNodes(const std::string& own_node,
                       std::vector<v1::NetDevice>* from_host);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_NODE_RULES_H_
