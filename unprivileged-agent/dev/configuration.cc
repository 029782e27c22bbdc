#include "unprivileged-agent/dev/configuration.h"

#include <cstddef>
#include <set>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/text.h"
#include "proto/discovery_details.pb.h"
#include "rules/dev_grant.h"
#include "rules/problems.h"
#include "settings/settings_file.h"
#include "settings/yaml_reader.h"
#include "unprivileged-agent/dev/udev_rule.h"
#include "unprivileged-agent/kube/json.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

constexpr char kDetailsPath[] = "spec.discoveryDetails";
constexpr size_t kMaxNameSize = 40;
constexpr int kMaxRules = 64;

Properties ReadMapAt(const Json& object, const std::string& path,
                     Problems* problems) {
  const Json& map = JsonAt(object, path);
  Properties properties;
  if (!map.is_object()) {
    if (!map.is_null())
      problems->Add(path, "expected entries, written as name: value");
    return properties;
  }
  for (const auto& entry : map.items()) {
    if (entry.value().is_structured())
      problems->Add(absl::StrCat(path, ".", entry.key().substr(0, 100)),
                    "expected a single value");
    properties[entry.key()] = TextAt(entry.value(), "");
  }
  return properties;
}

template <typename Details>
Details ReadDetails(Configuration* configuration, Problems* problems) {
  Details details;
  const absl::StatusOr<YAML::Node> document =
      ParseSettingsFile(configuration->details, "its line");
  Problems found;
  if (document.ok()) ReadYamlInto(*document, kDetailsPath, &details, &found);
  if (!document.ok()) found.Add(kDetailsPath, document.status().message());
  if (details.has_permissions())
    configuration->permissions = details.permissions();
  if (!IsPermissions(configuration->permissions))
    found.Add(absl::StrCat(kDetailsPath, ".permissions"),
              "expected letters of r, w and m");
  problems->AddAll(found);
  return details;
}

void CheckCount(int count, const std::string& path, Problems* problems) {
  if (count < 1 || count > kMaxRules)
    problems->Add(path, absl::StrCat("expected 1 to ", kMaxRules, " entries"));
}

void ReadUdevDetails(Configuration* configuration, Problems* problems) {
  const auto details = ReadDetails<v1::UdevDetails>(configuration, problems);
  const std::string path = absl::StrCat(kDetailsPath, ".udevRules");
  configuration->groups_recursively = details.group_recursive();
  CheckCount(details.udev_rules_size(), path, problems);
  for (int i = 0; i < details.udev_rules_size(); ++i) {
    absl::StatusOr<UdevRule> rule = ParseUdevRule(details.udev_rules(i));
    if (rule.ok()) {
      configuration->udev_rules.push_back(*std::move(rule));
    } else {
      problems->Add(ItemPath(path, i), rule.status().message());
    }
  }
}

void ReadPathsDetails(Configuration* configuration, Problems* problems) {
  const auto details = ReadDetails<v1::PathsDetails>(configuration, problems);
  const std::string path = absl::StrCat(kDetailsPath, ".paths");
  CheckCount(details.paths_size(), path, problems);
  for (int i = 0; i < details.paths_size(); ++i) {
    const std::string& pattern = configuration->paths.emplace_back(
        absl::StripSuffix(details.paths(i), "/"));
    if (!pattern.starts_with("/dev/") || !IsPlainPath(pattern))
      problems->Add(ItemPath(path, i),
                    "expected a path or glob below /dev, with no \"..\"");
  }
}

void CheckFields(const Json& spec, Problems* problems) {
  const std::set<std::string> known = {"capacity",
                                       "discoveryDetails",
                                       "discoveryHandlerName",
                                       "discoveryProperties",
                                       "extraProperties",
                                       "nodeSelector"};
  for (const auto& entry : spec.items()) {
    if (!known.contains(entry.key()))
      problems->Add(
          "spec." + entry.key().substr(0, 100),
          "unknown field; expected one of " + absl::StrJoin(known, ", "));
  }
}

}  // namespace

Configuration ReadConfiguration(const Json& object, Problems* problems) {
  Problems found;
  const Json& details = JsonAt(object, kDetailsPath);
  Configuration configuration{
      .name = TextAt(object, "metadata.name"),
      .handler = TextAt(object, "spec.discoveryHandlerName"),
      .details = details.is_string() || details.is_null() ? TextAt(details, "")
                                                          : DumpJson(details),
      .discovery_properties = ListAt(object, "spec.discoveryProperties"),
      .extra_properties = ReadMapAt(object, "spec.extraProperties", &found),
      .node_selector = ReadMapAt(object, "spec.nodeSelector", &found)};
  CheckFields(JsonAt(object, "spec"), &found);
  if (!IsDnsLabel(configuration.name) ||
      configuration.name.size() > kMaxNameSize)
    found.Add("metadata.name",
              absl::StrCat("expected up to ", kMaxNameSize,
                           " lower-case letters, digits and dashes"));
  if (configuration.handler.empty())
    found.Add("spec.discoveryHandlerName",
              "expected udev, paths, or the name of an external handler");
  if (const Json& capacity = JsonAt(object, "spec.capacity");
      !capacity.is_null() &&
      (!absl::SimpleAtoi(
           capacity.is_string() ? TextAt(capacity, "") : DumpJson(capacity),
           &configuration.capacity) ||
       configuration.capacity < 1 || configuration.capacity > kMaxCapacity))
    found.Add("spec.capacity",
              absl::StrCat("must be from 1 to ", kMaxCapacity));
  for (const auto& [name, value] : configuration.extra_properties) {
    if (!IsAllowedVariable(name))
      found.Add("spec.extraProperties." + name.substr(0, 100),
                "cannot be the name of a device's variable");
  }
  if (configuration.is_built_in() &&
      !configuration.discovery_properties.empty())
    found.Add("spec.discoveryProperties",
              "only an external handler takes them");
  if (configuration.handler == kUdevHandler)
    ReadUdevDetails(&configuration, &found);
  if (configuration.handler == kPathsHandler)
    ReadPathsDetails(&configuration, &found);
  problems->AddAll(found);
  return found.empty() ? configuration
                       : Configuration{.name = configuration.name};
}

}  // namespace drawbridge
