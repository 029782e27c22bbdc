#include "base/node_config.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "base/cpu_set.h"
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

constexpr char kDefaults[] = R"(
net: {enabled: true, driverName: net.drawbridge.dra}
cpu: {enabled: true, driverName: cpu.drawbridge.dra, mode: individual, groupBy: numanode}
gpu:
  enabled: true
  driverName: gpu.drawbridge.dra
  cdiKinds: [nvidia.com/gpu, amd.com/gpu, intel.com/gpu]
admission: {webhook: enforce, prepare: enforce}
)";

template <typename Section>
void CheckDriverName(const Section& section, const std::string& prefix,
                     Problems* problems) {
  if (section.has_driver_name() && (section.driver_name().size() > 63 ||
                                    !IsDnsSubdomain(section.driver_name())))
    problems->Add(prefix + "driverName",
                  "expected a lower-case DNS name of at most 63 characters");
}

void CheckChoice(const std::string& value,
                 const std::vector<std::string>& choices,
                 const std::string& path, Problems* problems) {
  if (std::ranges::count(choices, value) == 0)
    problems->Add(path,
                  absl::StrCat("expected one of ", absl::StrJoin(choices, ", "),
                               "; not ", Quoted(value)));
}

void CheckShareCount(uint32_t count, const std::string& path,
                     Problems* problems) {
  if (count < 1 || count > kMaxShares)
    problems->Add(path, absl::StrCat("must be from 1 to ", kMaxShares));
}

void CheckNet(const v1::NetConfig& net, const std::string& path,
              Problems* problems) {
  CheckDriverName(net, path + ".", problems);
  CheckSelectors(net.exclude(), path + ".exclude", problems);
  CheckSelectors(net.not_cni(), path + ".notCni", problems);
  for (int i = 0; i < net.shares_size(); ++i) {
    const v1::NetConfig::Share& share = net.shares(i);
    const std::string share_path = ItemPath(path + ".shares", i);
    if (share.devices().empty())
      problems->Add(share_path + ".devices", "name at least one device");
    CheckSelectors(share.devices(), share_path + ".devices", problems);
    CheckShareCount(share.count(), share_path + ".count", problems);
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

// What both the file and each of its overrides can hold.
template <typename Sections>
void CheckSections(const Sections& sections, const std::string& prefix,
                   Problems* problems) {
  CheckNet(sections.net(), prefix + "net", problems);
  CheckCpuConfig(sections.cpu(), prefix + "cpu.", problems);
  const v1::GpuConfig& gpu = sections.gpu();
  CheckDriverName(gpu, prefix + "gpu.", problems);
  CheckSelectors(gpu.exclude(), prefix + "gpu.exclude", problems);
  if (gpu.has_shares())
    CheckShareCount(gpu.shares(), prefix + "gpu.shares", problems);
}

void CheckOverride(const v1::NodeConfig::Override& change,
                   const std::string& path, Problems* problems) {
  if (change.nodes().empty())
    problems->Add(path + ".nodes", "name at least one node");
  CheckSections(change, path + ".", problems);
  for (const auto& [field, is_set] :
       {std::pair(".cpu.mode", change.cpu().has_mode()),
        std::pair(".cpu.driverName", change.cpu().has_driver_name()),
        std::pair(".cpu.nodeAllocatable",
                  change.cpu().has_node_allocatable())}) {
    if (is_set)
      problems->Add(
          path + field,
          "must be the same on every node, since the webhook shares it");
  }
}

void CheckDriverNamesDiffer(const v1::NodeConfig& config, Problems* problems) {
  std::set<std::string> names = {config.net().driver_name()};
  for (const auto& [field, name] :
       {std::pair("cpu.driverName", config.cpu().driver_name()),
        std::pair("gpu.driverName", config.gpu().driver_name())}) {
    if (!names.insert(name).second)
      problems->Add(field, "another driver is also named " + name);
  }
}

}  // namespace

void CheckCpuConfig(const v1::CpuConfig& cpu, const std::string& prefix,
                    Problems* problems) {
  CheckDriverName(cpu, prefix, problems);
  if (cpu.has_mode())
    CheckChoice(
        cpu.mode(),
        {kIndividualMode, kGroupedMode, kCoreMode, kCacheMode, kNumaNodeMode},
        prefix + "mode", problems);
  if (cpu.has_group_by())
    CheckChoice(cpu.group_by(), {"numanode", "socket", "machine"},
                prefix + "groupBy", problems);
  for (const auto& [field, list] :
       {std::pair("reservedCpus", cpu.reserved_cpus()),
        std::pair("allowedCpus", cpu.allowed_cpus())}) {
    if (const absl::Status status = ParseCpuList(list).status(); !status.ok())
      problems->Add(prefix + field, status.message());
  }
}

absl::StatusOr<v1::NodeConfig> ParseNodeConfig(const std::string& text,
                                               absl::string_view file_name,
                                               const std::string& node_name) {
  ASSIGN_OR_RETURN(const YAML::Node document,
                   ParseSettingsFile(text, file_name));
  v1::NodeConfig config;
  Problems of_defaults;
  ReadYamlInto(YAML::Load(kDefaults), "", &config, &of_defaults);
  Problems problems{std::string(file_name)};
  ReadYamlInto(document, "", &config, &problems);
  RETURN_IF_ERROR(problems.ToStatus());
  CheckSettingsVersion(config, &problems);
  CheckSections(config, "", &problems);
  CheckChoice(config.admission().webhook(), {"enforce", "warn"},
              "admission.webhook", &problems);
  CheckChoice(config.admission().prepare(), {"enforce", "warn"},
              "admission.prepare", &problems);
  for (int i = 0; i < config.overrides_size(); ++i) {
    const v1::NodeConfig::Override& change = config.overrides(i);
    const std::string path = ItemPath("overrides", i);
    CheckOverride(change, path, &problems);
    if (std::ranges::none_of(change.nodes(), [&](const std::string& pattern) {
          return GlobMatches(pattern, node_name);
        }))
      continue;
    YAML::Node sections = YAML::Clone(document["overrides"][i]);
    sections.remove("nodes");
    ReadYamlInto(sections, path, &config, &problems);
  }
  CheckDriverNamesDiffer(config, &problems);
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
