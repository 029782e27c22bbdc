#include "unprivileged-agent/net/net_family.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/net_settings.pb.h"
#include "proto/settings.pb.h"
#include "rules/children.h"
#include "rules/device_parts.h"
#include "rules/net_settings.h"
#include "rules/problems.h"
#include "rules/selectors.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/json_settings.h"
#include "unprivileged-agent/kube/labels.h"
#include "unprivileged-agent/net/net_attributes.h"
#include "unprivileged-agent/net/seat_order.h"

namespace drawbridge {

namespace {

std::string PortTrouble(const v1::Rdma& rdma) {
  if (rdma.port_state().empty() || rdma.port_state().starts_with("ACTIVE"))
    return "";
  return absl::StrCat("port ", rdma.port(), " of ", rdma.name(), " is ",
                      rdma.port_state());
}

std::string CarrierTrouble(const v1::Link& link) {
  return link.no_carrier() ? absl::StrCat("the link ", Printable(link.name()),
                                          " has no carrier")
                           : "";
}

// ethtool's older names, short and long, and the kernel's features that each
// stands for.
constexpr std::array<std::array<const char*, 3>, 12> kFeatureAliases = {
    {{"rx", "rx-checksumming", "rx-checksum"},
     {"tx", "tx-checksumming", "tx-checksum-*"},
     {"sg", "scatter-gather", "tx-scatter-gather*"},
     {"tso", "tcp-segmentation-offload", "tx-tcp*-segmentation"},
     {"ufo", "udp-fragmentation-offload", "tx-udp-fragmentation"},
     {"gso", "generic-segmentation-offload", "tx-generic-segmentation"},
     {"gro", "generic-receive-offload", "rx-gro"},
     {"lro", "large-receive-offload", "rx-lro"},
     {"rxvlan", "rx-vlan-offload", "rx-vlan-hw-parse"},
     {"txvlan", "tx-vlan-offload", "tx-vlan-hw-insert"},
     {"ntuple", "ntuple-filters", "rx-ntuple-filter"},
     {"rxhash", "receive-hashing", "rx-hashing"}}};

void ExpandFeatureAliases(v1::NetSettings* settings) {
  if (!settings->has_ethtool()) return;
  google::protobuf::Map<std::string, bool>& features =
      *settings->mutable_ethtool()->mutable_features();
  for (const auto& [short_name, long_name, pattern] : kFeatureAliases) {
    for (const char* alias : {short_name, long_name}) {
      if (!features.contains(alias)) continue;
      const bool on = features[alias];
      features.erase(alias);
      features[pattern] = on;
    }
  }
}

// `dhcp` is an older way to write `addressing`, so the one that `written` has
// overrides both.
void SettleAddressing(const v1::NetSettings::Interface& written, bool has_dhcp,
                      const std::string& path, v1::NetSettings* merged,
                      Problems* problems) {
  const std::string& addressing = written.addressing();
  if (addressing.empty() && !written.dhcp()) return;
  const bool is_dhcp = addressing.empty() || addressing == kDhcpAddressing;
  const std::string field =
      absl::StrCat(path, path.empty() ? "" : ".", "interface.addressing");
  if (has_dhcp && written.dhcp() != is_dhcp)
    problems->Add(field, "contradicts dhcp; give only one of the two");
  if (addressing == kDhcpAddressing && !written.addresses().empty())
    problems->Add(field, "DHCP cannot go with addresses");
  merged->mutable_interface()->set_dhcp(is_dhcp);
  if (is_dhcp || addressing == kStaticAddressing)
    merged->mutable_interface()->clear_addressing();
}

std::string DeviceTrouble(const v1::NetDevice& device) {
  if (device.missing()) return "the device is gone";
  // A pod brings a whole link up, but not a child's parent.
  if (device.link().no_carrier() &&
      (device.has_children() || (CanMoveLink(device) && device.link().up())))
    return CarrierTrouble(device.link());
  // A RoCE port follows its link, which a pod will bring up.
  const bool awaits_its_link = CanMoveLink(device) && !device.link().up() &&
                               device.rdma().link_layer() != "InfiniBand";
  return HasUsableRdma(device) && !awaits_its_link ? PortTrouble(device.rdma())
                                                   : "";
}

// Each is a device of its own, with any feature gates. A request for several
// would never get several shares of one device.
std::vector<Offer> ChildOffers(const v1::NetDevice& device, Offer parent) {
  const v1::Children& children = device.children();
  if (children.type() == kIpoib)
    parent.attributes.push_back(
        {"pKey", absl::StrFormat("0x%04x", children.p_key() | 0x8000),
         /*essential=*/true});
  std::vector<Offer> offers = InShares(parent, device.shares());
  std::erase_if(offers, [&](const Offer& offer) {
    return std::ranges::count(children.withheld_shares(), offer.device.share) >
           0;
  });
  for (Offer& offer : offers) {
    const v1::Child child = ChildOf(device, offer.device.share);
    offer.name =
        absl::StrCat(parent.name, child.type() == kVlan ? "-vlan" : "-child",
                     child.type() == kVlan ? child.vlan_id() : child.number());
    if (child.type() == kVlan)
      offer.attributes.push_back(
          {"vlanId", int64_t{child.vlan_id()}, /*essential=*/true});
  }
  return offers;
}

}  // namespace

std::vector<Offer> NetFamily::Offers(const v1::Inventory& inventory) const {
  std::vector<Offer> offers;
  for (const v1::NetDevice& device : inventory.net().devices()) {
    if (device.withheld().empty())
      std::ranges::move(Describe(device), std::back_inserter(offers));
  }
  return offers;
}

std::vector<Offer> NetFamily::Describe(const v1::NetDevice& device) const {
  Offer whole{.device = {device.id()},
              .name = NetDeviceName(device),
              .attributes = NetAttributes(device, sysfs_, pci_names_),
              .trouble = DeviceTrouble(device)};
  std::map<std::string, std::string> added;
  for (const v1::NetConfig::AttributeRule& rule : config_.attributes()) {
    if (!AnySelectorMatches(rule.devices(), device)) continue;
    for (const auto& [name, value] : rule.values()) added[name] = value;
  }
  for (const auto& [name, value] : added)
    whole.attributes.push_back({name, value, /*essential=*/true});
  if (device.has_children()) return ChildOffers(device, whole);
  // Only what moves can be taken by another user.
  if (const Json fields = {{"bindingConditions",
                            Json::array({kReservedCondition})},
                           {"bindingFailureConditions",
                            Json::array({kUnavailableCondition})}};
      config_.binding_conditions() && device.origin() == v1::NetDevice::HOST &&
      (CanMoveLink(device) || CanMoveRdma(device)) && Keeps(fields))
    whole.fields.update(fields);
  return InShares(whole, device.shares());
}

void NetFamily::Arrange(const v1::Inventory& inventory,
                        std::vector<Offer>* offers) const {
  const v1::NetDeviceList& list = inventory.net();
  std::set<std::string> contended;
  for (const v1::NetDevice& device : list.devices()) {
    if (device.origin() == v1::NetDevice::HOST &&
        (device.shares() == 0 || device.children().type() == kVlan))
      contended.insert(device.id());
  }
  auto is_contended = [&](const Offer& offer) {
    return contended.contains(offer.device.id);
  };
  std::vector<Offer> arranged;
  std::ranges::copy_if(*offers, std::back_inserter(arranged), is_contended);
  ArrangeBySeat(SeatOf(list), &arranged);
  auto next = arranged.begin();
  for (Offer& offer : *offers) {
    if (is_contended(offer)) offer = std::move(*next++);
  }
}

std::string NetFamily::Trouble(const v1::Attachment& attachment) const {
  if (attachment.lacks_lease())
    return "the link has lost its DHCP lease, or the address from its router";
  return attachment.link().no_carrier() ? CarrierTrouble(attachment.link())
                                        : PortTrouble(attachment.rdma());
}

void NetFamily::ReadConfig(const Json& parameters, const std::string& path,
                           v1::DeviceGrant* grant, Problems* problems) const {
  Json settings = WithoutNulls(parameters);
  // Other drivers ask for these two, so people write them.
  if (settings.is_object()) {
    settings.erase("apiVersion");
    settings.erase("kind");
    if (!TextAt(settings, "profile").empty())
      problems->Add(
          path.empty() ? "profile" : path + ".profile",
          "profiles come from DraNet's cloud providers, which Drawbridge does "
          "not have; give addresses, or use dhcp or an address pool");
    settings.erase("profile");
  }

  // Checked alone, so that a problem is reported where it was written.
  v1::NetSettings alone;
  ReadJsonInto(settings, path, &alone, problems);
  CheckNetSettings(alone, path.empty() ? "" : path + ".", problems);
  Problems already_reported;
  ReadJsonInto(settings, path, grant->mutable_net(), &already_reported);
  SettleAddressing(alone.interface(),
                   JsonAt(settings, "interface").contains("dhcp"), path,
                   grant->mutable_net(), problems);
  ExpandFeatureAliases(grant->mutable_net());
}

void NetFamily::CheckLimits(const v1::DeviceGrant& grant,
                            Problems* problems) const {
  // Two entries can be right alone, and wrong together.
  if (problems->empty()) CheckNetSettings(grant.net(), "", problems);
  CheckClaimLimits(grant.net(), config_.claim_limits(), problems);
}

Json NetFamily::DeviceStatus(const v1::Attachment& attachment) const {
  Json status = Json::object();
  if (attachment.has_rdma())
    status["data"] = {{"rdmaDevice", attachment.rdma().name()},
                      {"rdmaPort", attachment.rdma().port()}};
  if (!attachment.has_link()) return status;
  const v1::Link& link = attachment.link();
  Json& data =
      status["networkData"] = {{"interfaceName", Printable(link.name())}};
  if (!link.mac().empty()) data["hardwareAddress"] = link.mac();
  for (int i = 0; i < std::min(link.addresses_size(), kMaxLinkAddresses); ++i)
    data["ips"].push_back(link.addresses(i));
  return status;
}

}  // namespace drawbridge
