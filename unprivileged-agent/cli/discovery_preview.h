#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DISCOVERY_PREVIEW_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DISCOVERY_PREVIEW_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

// What the files of `drawbridge devices -f` hold.
struct PreviewFiles {
  // Unset if none is a node configuration.
  std::optional<v1::NodeConfig> config;
  std::vector<Configuration> configurations;
};

// Tells the two kinds apart by their contents, and passes over other objects.
absl::StatusOr<PreviewFiles> ReadPreviewFiles(
    const std::vector<std::string>& paths, const std::string& node_name);

// What the configurations would find. Notes go to standard error. Unless
// `is_policy_binding`, a node that `config` does not allow is only noted.
absl::StatusOr<std::vector<Offer>> PreviewDiscovery(
    const std::vector<Configuration>& configurations,
    const v1::DevConfig& config, bool is_policy_binding,
    const std::string& sysroot, const std::string& node_name);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DISCOVERY_PREVIEW_H_
