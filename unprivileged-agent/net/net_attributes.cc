#include "unprivileged-agent/net/net_attributes.h"

#include <net/if_arp.h>

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/devices/topology.h"

namespace drawbridge {
namespace {

// RFC 4648, in lower case and without padding.
std::string Base32(absl::string_view bytes) {
  constexpr absl::string_view kDigits = "abcdefghijklmnopqrstuvwxyz234567";
  std::string text;
  uint32_t bits = 0;
  int count = 0;
  for (char byte : bytes) {
    bits = bits << 8 | static_cast<uint8_t>(byte);
    for (count += 8; count >= 5; count -= 5)
      text += kDigits[bits >> (count - 5) & 31];
  }
  if (count > 0) text += kDigits[bits << (5 - count) & 31];
  return text;
}

std::string Encapsulation(uint32_t hardware_type) {
  switch (hardware_type) {
    case ARPHRD_ETHER:
      return "ether";
    case ARPHRD_INFINIBAND:
      return "infiniband";
    case ARPHRD_NONE:
      return "none";
    default:
      return absl::StrCat("unknown", hardware_type);
  }
}

std::string OperState(uint32_t state) {
  // By IF_OPER_* value.
  constexpr std::array kWords = {
      "unknown", "not-present", "down", "lower-layer-down",
      "testing", "dormant",     "up"};
  return kWords[state < kWords.size() ? state : 0];
}

void AddLinkAttributes(const v1::Device& device,
                       std::vector<Attribute>* attributes) {
  const v1::Link& link = device.link();
  attributes->insert(attributes->end(),
                     {
                         {"ifName", link.name()},
                         {"type", link.kind().empty() ? "device" : link.kind()},
                         {"state", OperState(link.oper_state())},
                         {"mac", link.mac()},
                         {"mtu", int64_t{link.mtu()}},
                         {"virtual", device.hardware_path().empty()},
                         {"encapsulation", Encapsulation(link.hardware_type())},
                     });
  std::map<std::string, std::vector<std::string>> addresses;
  for (const std::string& address : link.addresses())
    addresses[absl::StrContains(address, ':') ? "ipv6" : "ipv4"].push_back(
        address);
  for (const auto& [name, list] : addresses)
    attributes->push_back({name, JoinToFit(list)});
  attributes->push_back({"alias", link.alias()});
}

}  // namespace

std::string NetDeviceName(const v1::Device& device) {
  if (!device.pci_address().empty()) {
    return absl::StrCat(
        "pci-",
        absl::StrReplaceAll(device.pci_address(), {{":", "-"}, {".", "-"}}),
        device.port().empty() ? "" : "-port", device.port());
  }
  const std::string& name = device.link().name();
  return IsDnsLabel(name) ? name : "net-" + Base32(name);
}

std::vector<Attribute> NetAttributes(const v1::Device& device,
                                     const Sysfs& sysfs) {
  std::vector<Attribute> attributes = PciTopology(sysfs, device.pci_address());
  attributes.push_back(
      {"origin", device.origin() == v1::Device::HOST ? "host" : "node"});
  if (!device.pci_address().empty())
    attributes.push_back({"pciAddress", device.pci_address()});
  AddLinkAttributes(device, &attributes);
  return attributes;
}

}  // namespace drawbridge
