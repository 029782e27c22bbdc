#include "settings/vendor_cdi.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "rules/cdi_files.h"
#include "settings/yaml_reader.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

// Indexing a node that is missing, or is no mapping, would throw.
YAML::Node Member(const YAML::Node& node, const char* key) {
  return node.IsMap() && node[key] ? node[key] : YAML::Node();
}

bool StandsFor(const YAML::Node& device, const v1::Gpu& gpu,
               const std::set<std::string>& other_nodes) {
  bool has_own_node = false;
  const YAML::Node nodes =
      Member(Member(device, "containerEdits"), "deviceNodes");
  for (size_t i = 0; nodes.IsSequence() && i < nodes.size(); ++i) {
    const std::string path = Member(nodes[i], "path").Scalar();
    // A node in /dev/nvidia-caps belongs to a MIG partition.
    if (other_nodes.contains(path) || path.starts_with("/dev/nvidia-caps/"))
      return false;
    has_own_node |= path == gpu.nodes(0);
  }
  // The name alone is not enough: a spec from before a reboot can pair it with
  // the node of another GPU.
  return has_own_node;
}

}  // namespace

std::string FindVendorCdiDevice(
    const std::vector<std::string>& folders,
    const google::protobuf::RepeatedPtrField<std::string>& kinds,
    const v1::Gpu& gpu, const std::set<std::string>& other_nodes) {
  // By kind and name, whether it stands for the GPU.
  std::map<std::pair<std::string, std::string>, bool> devices;
  for (const std::string& folder : folders) {
    for (const std::string& file : ListDirectory(folder)) {
      if (!IsVendorCdiSpec(file)) continue;
      const absl::StatusOr<std::vector<YAML::Node>> documents =
          ParseYamlDocuments(
              ReadFile(absl::StrCat(folder, "/", file), kMaxCdiSpecSize)
                  .value_or(""),
              file);
      if (!documents.ok() || documents->empty()) continue;
      const std::string kind = Member(documents->front(), "kind").Scalar();
      const YAML::Node listed = Member(documents->front(), "devices");
      if (std::ranges::count(kinds, kind) == 0 || !listed.IsSequence())
        continue;
      for (const YAML::Node& device : listed)
        devices[{kind, Member(device, "name").Scalar()}] =
            StandsFor(device, gpu, other_nodes);
    }
  }
  std::string found;
  for (const auto& [key, stands_for_gpu] : devices) {
    const auto& [kind, name] = key;
    if (!stands_for_gpu || name.empty() || name == "all") continue;
    if (found.empty() || name == gpu.uuid())
      found = Printable(absl::StrCat(kind, "=", name));
  }
  return found;
}

}  // namespace drawbridge
