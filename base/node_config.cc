#include "base/node_config.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/files.h"
#include "base/problems.h"
#include "base/settings_file.h"
#include "base/status.h"
#include "base/text.h"
#include "base/yaml_reader.h"
#include "proto/settings.pb.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

constexpr uint32_t kMaxShares = 1024;

void CheckNet(const v1::NetConfig& net, const std::string& path,
              Problems* problems) {
  if (net.has_driver_name() &&
      (net.driver_name().size() > 63 || !IsDnsSubdomain(net.driver_name()))) {
    problems->Add(path + ".driverName",
                  "expected a lower-case DNS name of at most 63 characters");
  }
  CheckSelectors(net.exclude(), path + ".exclude", problems);
  CheckSelectors(net.not_cni(), path + ".notCni", problems);
  for (int i = 0; i < net.shares_size(); ++i) {
    const v1::NetConfig::Share& share = net.shares(i);
    const std::string share_path = ItemPath(path + ".shares", i);
    if (share.devices().empty())
      problems->Add(share_path + ".devices", "name at least one device");
    CheckSelectors(share.devices(), share_path + ".devices", problems);
    if (share.count() < 1 || share.count() > kMaxShares)
      problems->Add(share_path + ".count",
                    absl::StrCat("must be from 1 to ", kMaxShares));
  }
  for (int i = 0; i < net.rdma().extra_nodes_size(); ++i) {
    const std::string& node = net.rdma().extra_nodes(i);
    if (!node.starts_with("/dev/") || node == "/dev/" ||
        std::filesystem::path(node).lexically_normal().string() != node) {
      problems->Add(ItemPath(path + ".rdma.extraNodes", i),
                    "expected a plain path below /dev");
    }
  }
}

}  // namespace

absl::StatusOr<v1::NodeConfig> ParseNodeConfig(const std::string& text,
                                               absl::string_view file_name,
                                               const std::string& node_name) {
  ASSIGN_OR_RETURN(const YAML::Node document,
                   ParseSettingsFile(text, file_name));
  v1::NodeConfig config;
  config.mutable_net()->set_enabled(true);
  config.mutable_net()->set_driver_name("net.drawbridge.dra");

  Problems problems{std::string(file_name)};
  ReadYamlInto(document, "", &config, &problems);
  RETURN_IF_ERROR(problems.ToStatus());
  CheckSettingsVersion(config, &problems);
  CheckNet(config.net(), "net", &problems);
  for (int i = 0; i < config.overrides_size(); ++i) {
    const v1::NodeConfig::Override& change = config.overrides(i);
    const std::string path = ItemPath("overrides", i);
    if (change.nodes().empty())
      problems.Add(path + ".nodes", "name at least one node");
    CheckNet(change.net(), path + ".net", &problems);
    if (change.has_net() &&
        std::ranges::any_of(change.nodes(), [&](const std::string& pattern) {
          return GlobMatches(pattern, node_name);
        })) {
      ReadYamlInto(document["overrides"][i]["net"], path + ".net",
                   config.mutable_net(), &problems);
    }
  }
  RETURN_IF_ERROR(problems.ToStatus());
  config.clear_overrides();
  return config;
}

absl::StatusOr<v1::NodeConfig> LoadNodeConfig(const std::string& path,
                                              const std::string& node_name) {
  std::string text;
  if (!path.empty()) {
    ASSIGN_OR_RETURN(text, ReadFile(path));
  }
  return ParseNodeConfig(text, path, node_name);
}

}  // namespace drawbridge
