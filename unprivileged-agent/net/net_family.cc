#include "unprivileged-agent/net/net_family.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/link_settings.h"
#include "base/problems.h"
#include "base/text.h"
#include "base/yaml_reader.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/link_settings.pb.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/net/net_attributes.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {

std::optional<Offer> NetFamily::Describe(const v1::Device& device) const {
  if (!device.has_link()) return std::nullopt;
  return Offer{.id = device.id(),
               .name = NetDeviceName(device),
               .attributes = NetAttributes(device, sysfs_)};
}

void NetFamily::ReadConfig(const Json& parameters, const std::string& path,
                           v1::DeviceGrant* grant, Problems* problems) const {
  Json settings = parameters;
  // Other drivers ask for these two, so people write them.
  if (settings.is_object()) {
    settings.erase("apiVersion");
    settings.erase("kind");
  }
  const absl::StatusOr<std::vector<YAML::Node>> documents =
      ParseYamlDocuments(DumpJson(settings), "parameters");
  if (!documents.ok()) problems->Add(path, documents.status().message());
  if (!documents.ok() || documents->empty()) return;

  // Checked alone, so that a problem is reported where it was written.
  v1::LinkSettings alone;
  ReadYamlInto(documents->front(), path, &alone, problems);
  CheckLinkSettings(alone, path.empty() ? "" : path + ".", problems);
  Problems already_reported;
  ReadYamlInto(documents->front(), path, grant->mutable_link(),
               &already_reported);
}

void NetFamily::CheckLimits(const v1::DeviceGrant& grant,
                            Problems* problems) const {
  CheckClaimLimits(grant.link(), config_.claim_limits(), problems);
}

Json NetFamily::DeviceStatus(const v1::GrantStatus& grant, int index) const {
  if (index >= grant.links_size()) return Json::object();
  const v1::Link& link = grant.links(index);
  Json data = {{"interfaceName", Printable(link.name())}};
  if (!link.mac().empty()) data["hardwareAddress"] = link.mac();
  for (int i = 0; i < std::min(link.addresses_size(), kMaxLinkAddresses); ++i)
    data["ips"].push_back(link.addresses(i));
  return {{"networkData", data}};
}

}  // namespace drawbridge
