#ifndef DRAWBRIDGE_INVENTORY_ALLOWED_NODES_H_
#define DRAWBRIDGE_INVENTORY_ALLOWED_NODES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// The character device at `path`, if `config` allows it and this user may open
// it. Whatever `config` says, refuses a symbolic link and any node that leads
// to a disk or to the machine's memory.
absl::StatusOr<v1::DeviceNode> FindAllowedNode(const v1::DevConfig& config,
                                               const std::string& path);

// All nodes that FindAllowedNode accepts, and the symbolic links in /dev to
// them. `folders` receives the folders that were searched.
v1::DeviceNodePool ListAllowedNodes(const v1::DevConfig& config,
                                    std::vector<std::string>* folders);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_ALLOWED_NODES_H_
