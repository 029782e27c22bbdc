#include "unprivileged-agent/net/net_family.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/device_parts.h"
#include "base/net_settings.h"
#include "base/problems.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/net_settings.pb.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/json_settings.h"
#include "unprivileged-agent/net/net_attributes.h"

namespace drawbridge {

namespace {

std::string PortTrouble(const v1::Rdma& rdma) {
  if (rdma.port_state().empty() || rdma.port_state().starts_with("ACTIVE"))
    return "";
  return absl::StrCat("port ", rdma.port(), " of ", rdma.name(), " is ",
                      rdma.port_state());
}

std::string DeviceTrouble(const v1::Device& device) {
  if (device.missing()) return "the device is gone";
  // A RoCE port follows its link, which a pod will bring up.
  const bool awaits_its_link = CanMoveLink(device) && !device.link().up() &&
                               device.rdma().link_layer() != "InfiniBand";
  return HasUsableRdma(device) && !awaits_its_link ? PortTrouble(device.rdma())
                                                   : "";
}

}  // namespace

std::vector<Offer> NetFamily::Describe(const v1::Device& device) const {
  if (!device.has_link() && !device.has_rdma()) return {};
  const Offer whole{.device = {device.id()},
                    .name = NetDeviceName(device),
                    .attributes = NetAttributes(device, sysfs_, pci_names_),
                    .trouble = DeviceTrouble(device)};
  return InShares(whole, device.shares());
}

std::string NetFamily::Trouble(const v1::Attachment& attachment) const {
  return PortTrouble(attachment.rdma());
}

void NetFamily::ReadConfig(const Json& parameters, const std::string& path,
                           v1::DeviceGrant* grant, Problems* problems) const {
  Json settings = parameters;
  // Other drivers ask for these two, so people write them.
  if (settings.is_object()) {
    settings.erase("apiVersion");
    settings.erase("kind");
  }

  // Checked alone, so that a problem is reported where it was written.
  v1::NetSettings alone;
  ReadJsonInto(settings, path, &alone, problems);
  CheckNetSettings(alone, path.empty() ? "" : path + ".", problems);
  Problems already_reported;
  ReadJsonInto(settings, path, grant->mutable_net(), &already_reported);
}

void NetFamily::CheckLimits(const v1::DeviceGrant& grant,
                            Problems* problems) const {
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
