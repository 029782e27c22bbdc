#include "base/settings_file.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/problems.h"
#include "base/status.h"
#include "base/text.h"
#include "base/yaml_reader.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

// lspci leaves out domain 0.
std::string PciPattern(const std::string& written) {
  const bool lacks_domain =
      written.find(':') == 2 && std::ranges::count(written, ':') == 1;
  return absl::AsciiStrToLower(lacks_domain ? "0000:" + written : written);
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

void CheckSelectors(const DeviceSelectors& selectors, const std::string& path,
                    Problems* problems) {
  for (int i = 0; i < selectors.size(); ++i) {
    const v1::DeviceSelector& selector = selectors[i];
    if (selector.name().empty() && selector.pci_address().empty() &&
        selector.rdma_device().empty()) {
      problems->Add(ItemPath(path, i),
                    "give a name, a pciAddress or an rdmaDevice; name: \"*\" "
                    "matches every link");
    }
  }
}

bool AnySelectorMatches(const DeviceSelectors& selectors,
                        const v1::Device& device) {
  // Even "*" does not match a fact that the device lacks.
  auto matches = [](const std::string& pattern, const std::string& fact) {
    return !fact.empty() && GlobMatches(pattern, fact);
  };
  return std::ranges::any_of(
      selectors, [&](const v1::DeviceSelector& selector) {
        return (!selector.has_name() ||
                matches(selector.name(), device.link().name())) &&
               (!selector.has_rdma_device() ||
                matches(selector.rdma_device(), device.rdma().name())) &&
               (!selector.has_pci_address() ||
                matches(PciPattern(selector.pci_address()),
                        device.pci_address()));
      });
}

}  // namespace drawbridge
