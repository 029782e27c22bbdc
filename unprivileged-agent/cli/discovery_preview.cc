#include "unprivileged-agent/cli/discovery_preview.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "inventory/allowed_nodes.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "rules/dev_grant.h"
#include "settings/node_config.h"
#include "settings/yaml_reader.h"
#include "unprivileged-agent/cli/manifests.h"
#include "unprivileged-agent/dev/built_in_handlers.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/dev/finding.h"
#include "unprivileged-agent/dev/instance.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

// In a captured tree, any file stands for a node.
NodesByPath NodesIn(const std::string& sysroot, const v1::DevConfig& config) {
  NodesByPath nodes;
  if (sysroot.empty()) {
    std::vector<std::string> folders;
    const v1::DeviceNodePool pool = ListAllowedNodes(config, &folders);
    for (const v1::DeviceNodePool::Entry& entry : pool.entries())
      nodes[entry.path()] = entry.target();
    return nodes;
  }
  std::error_code error;
  const std::string root =
      std::filesystem::weakly_canonical(sysroot, error).string();
  for (std::filesystem::recursive_directory_iterator
           entry(root + "/dev", error),
       end;
       entry != end; entry.increment(error)) {
    const std::string target = std::filesystem::canonical(*entry, error);
    if (target.starts_with(root + "/") && !entry->is_directory(error) &&
        !entry->is_block_file(error) &&
        IsAllowedNode(config.allowed_nodes(), target.substr(root.size())))
      nodes[entry->path().string().substr(root.size())] =
          target.substr(root.size());
  }
  return nodes;
}

bool HoldsObjects(const std::string& text) {
  const absl::StatusOr<std::vector<YAML::Node>> documents =
      ParseYamlDocuments(text, "");
  return documents.ok() && !documents->empty() && documents->front().IsMap() &&
         documents->front()["kind"];
}

}  // namespace

absl::StatusOr<PreviewFiles> ReadPreviewFiles(
    const std::vector<std::string>& paths, const std::string& node_name) {
  PreviewFiles files;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(const std::string text,
                     path == "-" ? ReadToEnd(0, "standard input", kMaxFileSize)
                                 : ReadFile(path));
    if (!HoldsObjects(text)) {
      ASSIGN_OR_RETURN(v1::NodeConfig config,
                       ParseNodeConfig(text, path, node_name));
      if (files.config)
        return absl::InvalidArgumentError(
            Printable(path) +
            ": a node has one configuration, and this is a second");
      files.config = std::move(config);
      continue;
    }
    ASSIGN_OR_RETURN(std::vector<Manifest> manifests,
                     ParseManifests(text, path));
    const size_t before = files.configurations.size();
    for (auto& [object, problems] : manifests) {
      if (TextAt(object, "kind") == "DiscoveryConfiguration") {
        if (TextAt(object, "apiVersion") != kDrawbridgeApiVersion)
          problems.Add("apiVersion",
                       absl::StrCat("expected ", kDrawbridgeApiVersion));
        if (std::ranges::count(files.configurations,
                               TextAt(object, "metadata.name"),
                               &Configuration::name) > 0)
          problems.Add("metadata.name",
                       "an earlier configuration has this name");
        files.configurations.push_back(ReadConfiguration(object, &problems));
      }
      RETURN_IF_ERROR(problems.ToStatus());
    }
    if (files.configurations.size() == before)
      return absl::InvalidArgumentError(
          Printable(path) +
          ": holds neither a DiscoveryConfiguration nor a node configuration");
  }
  return files;
}

absl::StatusOr<std::vector<Offer>> PreviewDiscovery(
    const std::vector<Configuration>& configurations,
    const v1::DevConfig& config, bool is_policy_binding,
    const std::string& sysroot, const std::string& node_name) {
  DevLimits limits{config};
  if (!is_policy_binding) limits.config.add_allowed_nodes("/dev/*");
  const NodesByPath nodes = NodesIn(sysroot, limits.config);
  limits.resolve = [&](const std::string& path) -> std::optional<std::string> {
    if (nodes.contains(path)) return nodes.at(path);
    return !sysroot.empty() &&
                   IsAllowedNode(limits.config.allowed_nodes(), path)
               ? std::optional(path)
               : std::nullopt;
  };
  std::vector<Instance> instances;
  for (const Configuration& configuration : configurations) {
    Finding finding{.notes = {"only a node's agent can ask the handler " +
                              Quoted(configuration.handler)}};
    if (configuration.handler == kUdevHandler)
      finding = FindByUdevRules(configuration, sysroot);
    if (configuration.handler == kPathsHandler)
      finding = FindByPaths(configuration, nodes);
    AddInstances(configuration, limits, node_name, &finding, &instances);
    RETURN_IF_ERROR(WithContext(finding.error, configuration.name));
    for (const std::string& note : finding.notes)
      std::cerr << "Note: " << configuration.name << ": " << note << ".\n";
  }
  for (const Instance& instance : instances) {
    for (const v1::DevGrant::Node& node : instance.grant.nodes()) {
      if (!IsAllowedNode(config.allowed_nodes(), node.path()))
        std::cerr << "Note: " << instance.name()
                  << ": a node's dev.allowedNodes must list " << node.path()
                  << ".\n";
    }
  }
  return LocalOffers(instances, {}, Sysfs(sysroot));
}

}  // namespace drawbridge
