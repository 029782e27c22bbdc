#include "unprivileged-agent/cli/manifests.h"

#include <unistd.h>

#include <iterator>
#include <map>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "rules/problems.h"
#include "settings/yaml_reader.h"
#include "unprivileged-agent/kube/json.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

Json ToJson(const YAML::Node& node, const std::string& path, Problems* places) {
  if (node.IsScalar()) return node.Scalar();
  Json json;
  if (node.IsSequence()) {
    json = Json::array();
    for (const YAML::Node& item : node) {
      const std::string item_path = ItemPath(path, json.size());
      places->SetLine(item_path, item.Mark().line + 1);
      json.push_back(ToJson(item, item_path, places));
    }
  } else if (node.IsMap()) {
    json = Json::object();
    for (const auto& entry : node) {
      const std::string& key = entry.first.Scalar();
      const std::string field =
          absl::StrCat(path, path.empty() ? "" : ".", key.substr(0, 100));
      places->SetLine(field, entry.first.Mark().line + 1);
      if (json.contains(key)) places->Add(field, "given twice");
      json[key] = ToJson(entry.second, field, places);
    }
  }
  return json;
}

absl::Status AddObjects(const YAML::Node& node, const std::string& name,
                        const std::string& implied_kind,
                        std::vector<Manifest>* manifests) {
  std::string kind =
      node.IsMap() && node["kind"] ? node["kind"].Scalar() : implied_kind;
  if (node.IsMap() && kind.ends_with("List") && node["items"]) {
    // The items of a PodList need not say what they are.
    kind.resize(kind.size() - 4);
    if (node["items"].IsSequence() || node["items"].IsNull()) {
      for (const YAML::Node& item : node["items"])
        RETURN_IF_ERROR(AddObjects(item, name, kind, manifests));
      return absl::OkStatus();
    }
    kind.clear();
  }
  Manifest manifest{.places = Problems(name)};
  manifest.places.SetLine("", node.Mark().line + 1);
  if (!node.IsMap() || kind.empty())
    manifest.places.Add("", "expected an object with a kind");
  manifest.object = ToJson(node, "", &manifest.places);
  RETURN_IF_ERROR(manifest.places.ToStatus());
  manifest.object["kind"] = kind;
  manifests->push_back(std::move(manifest));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Manifest>> ParseManifests(const std::string& text,
                                                     const std::string& name) {
  ASSIGN_OR_RETURN(const std::vector<YAML::Node> documents,
                   ParseYamlDocuments(text, name, kMaxManifestValues));
  std::vector<Manifest> manifests;
  for (const YAML::Node& document : documents)
    RETURN_IF_ERROR(AddObjects(document, name, "", &manifests));
  return manifests;
}

absl::StatusOr<std::vector<Manifest>> ReadManifests(const std::string& path) {
  if (path == "-") {
    ASSIGN_OR_RETURN(
        const std::string text,
        ReadToEnd(STDIN_FILENO, "standard input", kMaxManifestSize));
    return ParseManifests(text, "standard input");
  }
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxManifestSize));
  return ParseManifests(text, path);
}

ManifestObjects::ManifestObjects(const std::vector<Manifest>& manifests) {
  for (const auto& [object, places] : manifests) {
    if (!TextAt(object, "spec.extendedResourceName").empty())
      classes_.push_back(object);
    objects_[{TextAt(object, "kind"), TextAt(object, "metadata.name")}]
            [TextAt(object, "metadata.namespace")] = &object;
  }
}

absl::StatusOr<Json> ManifestObjects::Find(const std::string& kind,
                                           const std::string& name_space,
                                           const std::string& name) {
  std::map<std::string, const Json*>& named = objects_[{kind, name}];
  for (const std::string& candidate :
       {name_space, std::string(name_space.empty() ? "default" : "")}) {
    if (named.contains(candidate)) return *named[candidate];
  }
  if (name_space.empty() && named.size() == 1) return *named.begin()->second;
  return absl::NotFoundError("not in these files");
}

}  // namespace drawbridge
