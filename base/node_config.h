// The node configuration, which the agent and the helper each read for
// themselves.

#ifndef DRAWBRIDGE_BASE_NODE_CONFIG_H_
#define DRAWBRIDGE_BASE_NODE_CONFIG_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// The settings of the node `node_name`: defaults, then the file, then each
// override that names the node. A fault in any override fails on every node.
absl::StatusOr<v1::NodeConfig> ParseNodeConfig(const std::string& text,
                                               absl::string_view file_name,
                                               const std::string& node_name);

// An empty `path` gives the defaults.
absl::StatusOr<v1::NodeConfig> LoadNodeConfig(const std::string& path,
                                              const std::string& node_name);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_NODE_CONFIG_H_
