#include "base/settings_file.h"

#include <net/if_arp.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "base/problems.h"
#include "base/status.h"
#include "base/text.h"
#include "base/yaml_reader.h"
#include "google/protobuf/descriptor.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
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

std::string LinkLayerOf(const v1::Device& device) {
  if (device.has_rdma())
    return absl::AsciiStrToLower(device.rdma().link_layer());
  if (device.link().hardware_type() == ARPHRD_INFINIBAND) return "infiniband";
  return device.link().hardware_type() == ARPHRD_ETHER ? "ethernet" : "";
}

std::string LinkTypeOf(const v1::Device& device) {
  return device.has_link() && device.link().kind().empty()
             ? "device"
             : device.link().kind();
}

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

void CheckChoice(const std::string& value,
                 const std::vector<std::string>& choices,
                 const std::string& path, Problems* problems) {
  if (std::ranges::count(choices, value) == 0)
    problems->Add(path,
                  absl::StrCat("expected one of ", absl::StrJoin(choices, ", "),
                               "; not ", Quoted(value)));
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
               (!selector.has_pci_id() ||
                matches(
                    absl::StrReplaceAll(
                        absl::AsciiStrToLower(selector.pci_id()), {{"0x", ""}}),
                    device.pci_id())) &&
               (!selector.has_driver() ||
                matches(selector.driver(), device.driver())) &&
               (!selector.has_link_layer() ||
                matches(absl::AsciiStrToLower(selector.link_layer()),
                        LinkLayerOf(device))) &&
               (!selector.has_type() ||
                matches(selector.type(), LinkTypeOf(device))) &&
               (!selector.has_pci_address() ||
                matches(PciPattern(selector.pci_address()),
                        device.pci_address()));
      });
}

}  // namespace drawbridge
