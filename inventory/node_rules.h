#ifndef DRAWBRIDGE_INVENTORY_NODE_RULES_H_
#define DRAWBRIDGE_INVENTORY_NODE_RULES_H_

#include <string>
#include <vector>

#include "inventory/device_nodes.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// What a node has: its own devices and the host's, with those that both see
// made one. Whatever the node must keep, cannot use, or excludes by its
// configuration says why. Device nodes are not checked if `nodes` is null.
v1::NetDeviceList NodeInventory(const std::vector<v1::NetDevice>& own,
                                const std::vector<v1::NetDevice>& from_host,
                                const v1::NetConfig& config,
                                const DeviceNodes* nodes);

// Of the host's devices, withholds those that the user's other nodes have, and
// takes them off the quotas.
void LeaveToOtherNodes(const std::string& own_node,
                       std::vector<v1::NetDevice>* from_host);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_NODE_RULES_H_
