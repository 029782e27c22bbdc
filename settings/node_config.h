// The node configuration, which the agent and the helper each read for
// themselves.

#ifndef DRAWBRIDGE_SETTINGS_NODE_CONFIG_H_
#define DRAWBRIDGE_SETTINGS_NODE_CONFIG_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/settings.pb.h"
#include "rules/problems.h"

namespace drawbridge {

// The values of cpu.mode. In the last three, a device is one whole core,
// last-level cache or NUMA node.
inline constexpr char kIndividualMode[] = "individual";
inline constexpr char kGroupedMode[] = "grouped";
inline constexpr char kCoreMode[] = "core";
inline constexpr char kCacheMode[] = "cache";
inline constexpr char kNumaNodeMode[] = "numanode";

// Field paths start with `prefix`, which is empty or ends in a dot.
void CheckCpuConfig(const v1::CpuConfig& cpu, const std::string& prefix,
                    Problems* problems);

// The settings of the node `node_name`: defaults, then the file, then each
// override that names the node. A fault in any override fails on every node.
// With no name, CPUs are on if they are on for any node.
absl::StatusOr<v1::NodeConfig> ParseNodeConfig(const std::string& text,
                                               absl::string_view file_name,
                                               const std::string& node_name);

// An empty `path` gives the defaults.
absl::StatusOr<v1::NodeConfig> LoadNodeConfig(const std::string& path,
                                              const std::string& node_name);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_SETTINGS_NODE_CONFIG_H_
