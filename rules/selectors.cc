#include "rules/selectors.h"

#include <net/if_arp.h>

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {
namespace {

std::string LinkLayerOf(const v1::NetDevice& device) {
  if (device.has_rdma())
    return absl::AsciiStrToLower(device.rdma().link_layer());
  if (device.link().hardware_type() == ARPHRD_INFINIBAND) return "infiniband";
  return device.link().hardware_type() == ARPHRD_ETHER ? "ethernet" : "";
}

std::string LinkTypeOf(const v1::NetDevice& device) {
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

bool AnySelectorMatches(const DeviceSelectors& selectors,
                        const SelectableFacts& facts) {
  // Even "*" does not match a fact that the device lacks.
  auto matches = [](const std::string& pattern, const std::string& fact) {
    return !fact.empty() && GlobMatches(pattern, fact);
  };
  return std::ranges::any_of(
      selectors, [&](const v1::DeviceSelector& selector) {
        return (!selector.has_name() || matches(selector.name(), facts.name)) &&
               (!selector.has_rdma_device() ||
                matches(selector.rdma_device(), facts.rdma_device)) &&
               (!selector.has_pci_id() ||
                matches(
                    absl::StrReplaceAll(
                        absl::AsciiStrToLower(selector.pci_id()), {{"0x", ""}}),
                    facts.pci_id)) &&
               (!selector.has_driver() ||
                matches(selector.driver(), facts.driver)) &&
               (!selector.has_link_layer() ||
                matches(absl::AsciiStrToLower(selector.link_layer()),
                        facts.link_layer)) &&
               (!selector.has_type() || matches(selector.type(), facts.type)) &&
               (!selector.has_pci_address() ||
                matches(PciPattern(selector.pci_address()), facts.pci_address));
      });
}

bool AnySelectorMatches(const DeviceSelectors& selectors,
                        const v1::NetDevice& device) {
  return !selectors.empty() &&
         AnySelectorMatches(selectors, {.name = device.link().name(),
                                        .rdma_device = device.rdma().name(),
                                        .link_layer = LinkLayerOf(device),
                                        .type = LinkTypeOf(device),
                                        .pci_address = device.pci_address(),
                                        .pci_id = device.pci_id(),
                                        .driver = device.driver()});
}

bool IsIncluded(const v1::NetConfig& net, const v1::NetDevice& device) {
  return net.include().empty() || AnySelectorMatches(net.include(), device);
}

}  // namespace drawbridge
