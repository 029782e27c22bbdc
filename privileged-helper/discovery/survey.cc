#include "privileged-helper/discovery/survey.h"

#include <net/if_arp.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/addresses.h"
#include "base/files.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

bool HoldsOneOf(const v1::Link& link, const std::vector<IpPrefix>& addresses) {
  return std::ranges::any_of(link.addresses(), [&](const std::string& text) {
    const std::string held = ParseIpPrefix(text).value_or(IpPrefix()).bytes;
    return std::ranges::find(addresses, held, &IpPrefix::bytes) !=
           addresses.end();
  });
}

// Adds the members and the lower link of each of `indexes`, and theirs in turn.
std::set<int> WithSupports(std::set<int> indexes,
                           const std::vector<v1::Link>& links) {
  for (size_t known = 0; known != indexes.size();) {
    known = indexes.size();
    for (const v1::Link& link : links) {
      if (indexes.contains(link.master_index())) indexes.insert(link.index());
      if (indexes.contains(link.index()) && link.lower_index() != 0)
        indexes.insert(link.lower_index());
    }
  }
  return indexes;
}

void AddHardwareFacts(const Sysfs& sysfs, v1::Device* device) {
  const v1::Link& link = device->link();
  if (!link.kind().empty() &&
      (link.kind() != "ipoib" || link.lower_index() != 0 ||
       link.leads_elsewhere()))
    return;
  const std::string folder = absl::StrCat("class/net/", link.name());
  std::filesystem::path parent = sysfs.Resolve(folder + "/device");
  if (parent.empty()) return;
  if (std::string port = sysfs.Read(folder + "/dev_port");
      !port.empty() && port != "0")
    device->set_port(port);
  const size_t link_count =
      ListDirectory(sysfs.Path(folder + "/device/net")).size();

  // A virtio device is its PCI function, under a number that a reset changes.
  // A USB adapter is not its controller.
  if (parent.filename().string().starts_with("virtio"))
    parent = parent.parent_path();
  device->set_hardware_path(
      Printable(absl::StrCat(parent.string(), "#", device->port())));
  if (!IsPciAddress(parent.filename().string())) return;
  device->set_pci_address(parent.filename());
  const std::string active_vfs =
      sysfs.Read(PciPath(device->pci_address(), "sriov_numvfs"));
  device->set_resettable(link_count == 1 && device->port().empty() &&
                         (active_vfs.empty() || active_vfs == "0"));
}

std::string IdOf(const v1::Device& device) {
  if (!device.pci_address().empty())
    return absl::StrCat("pci/", device.pci_address(),
                        device.port().empty() ? "" : "/", device.port());
  return absl::StrCat(
      device.origin() == v1::Device::HOST ? "host-link/" : "link/",
      absl::CHexEscape(device.link().name()));
}

absl::string_view WhyWithheld(const v1::Device& device,
                              const std::set<int>& uplinks,
                              const std::set<int>& supports) {
  const v1::Link& link = device.link();
  if (uplinks.contains(link.index())) return "the uplink, or part of it";
  if (link.master_index() != 0) return "a member of a bridge, bond or VRF";
  for (const char* kind : {"bond", "bridge", "openvswitch", "team", "vrf"}) {
    if (link.kind() == kind)
      return "the kernel does not move this kind of link";
  }
  if (supports.contains(link.index())) return "other links rest on it";
  if (link.kind().empty() && device.hardware_path().empty())
    return "not found in sysfs";
  return "";
}

}  // namespace

std::vector<v1::Device> DescribeLinks(const std::vector<v1::Link>& links,
                                      std::set<int> uplinks,
                                      const SurveyOptions& options) {
  std::set<int> supports;
  for (const v1::Link& link : links) {
    supports.insert(link.lower_index());
    if (HoldsOneOf(link, options.node_addresses)) uplinks.insert(link.index());
  }
  uplinks = WithSupports(std::move(uplinks), links);

  std::map<std::string, v1::Device> by_id;
  for (const v1::Link& link : links) {
    if (link.hardware_type() == ARPHRD_LOOPBACK) continue;
    v1::Device device;
    device.set_origin(options.origin);
    *device.mutable_link() = link;
    AddHardwareFacts(options.sysfs, &device);
    device.set_id(IdOf(device));
    device.set_withheld(std::string(WhyWithheld(device, uplinks, supports)));
    auto [entry, is_new] = by_id.emplace(device.id(), device);
    if (!is_new)
      entry->second.set_withheld("several links claim the same port");
  }
  std::vector<v1::Device> devices;
  devices.reserve(by_id.size());
  for (auto& [id, device] : by_id) devices.push_back(std::move(device));
  return devices;
}

absl::StatusOr<std::vector<v1::Device>> SurveyDevices(
    const SurveyOptions& options) {
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  ASSIGN_OR_RETURN(std::vector<v1::Link> links, ListLinks(&socket));
  RETURN_IF_ERROR(AddAddresses(&socket, &links));
  ASSIGN_OR_RETURN(std::set<int> uplinks, ListDefaultRouteLinks(&socket));
  return DescribeLinks(links, std::move(uplinks), options);
}

}  // namespace drawbridge
