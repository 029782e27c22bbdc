#include "settings/settings_file.h"

#include <net/if_arp.h>

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "google/protobuf/descriptor.h"
#include "proto/settings.pb.h"
#include "rules/problems.h"
#include "rules/selectors.h"
#include "settings/yaml_reader.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

using ::google::protobuf::FieldDescriptor;

std::vector<const FieldDescriptor*> GivenFields(
    const v1::DeviceSelector& selector) {
  std::vector<const FieldDescriptor*> fields;
  v1::DeviceSelector::GetReflection()->ListFields(selector, &fields);
  return fields;
}

}  // namespace

absl::StatusOr<YAML::Node> ParseSettingsFile(const std::string& text,
                                             absl::string_view name) {
  ASSIGN_OR_RETURN(std::vector<YAML::Node> documents,
                   ParseYamlDocuments(text, name));
  if (documents.empty()) return YAML::Node(YAML::NodeType::Map);
  if (documents.size() == 1) return documents[0];
  return absl::InvalidArgumentError(absl::StrCat(
      Printable(name), ":", documents[1].Mark().line + 1,
      ": a second YAML document starts here, and this file holds only one"));
}

void CheckShareCount(size_t count, const std::string& path,
                     Problems* problems) {
  constexpr size_t kMaxShares = 1024;
  if (count < 1 || count > kMaxShares)
    problems->Add(path, absl::StrCat("must be from 1 to ", kMaxShares));
}

void RequireSelectors(const DeviceSelectors& selectors, const std::string& path,
                      Problems* problems) {
  if (selectors.empty()) problems->Add(path, "name at least one device");
  CheckSelectors(selectors, path, problems);
}

void CheckSelectors(const DeviceSelectors& selectors, const std::string& path,
                    Problems* problems) {
  for (int i = 0; i < selectors.size(); ++i) {
    const v1::DeviceSelector& selector = selectors[i];
    const std::vector<const FieldDescriptor*> given = GivenFields(selector);
    if (given.empty()) {
      problems->Add(ItemPath(path, i),
                    "give a name, pciAddress, pciId, rdmaDevice, driver, "
                    "linkLayer or type; name: \"*\" matches every link");
    }
    for (const FieldDescriptor* field : given) {
      if (v1::DeviceSelector::GetReflection()
              ->GetString(selector, field)
              .empty())
        problems->Add(ItemPath(path, i) + "." + field->json_name(),
                      "is empty, and so matches nothing");
    }
    const std::string layer = absl::AsciiStrToLower(selector.link_layer());
    if (!layer.empty() && !GlobMatches(layer, "infiniband") &&
        !GlobMatches(layer, "ethernet") && !GlobMatches(layer, "unknown")) {
      problems->Add(ItemPath(path, i) + ".linkLayer",
                    "expected InfiniBand, Unknown or, also for RoCE, Ethernet");
    }
  }
}

}  // namespace drawbridge
