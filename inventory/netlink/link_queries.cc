#include "inventory/netlink/link_queries.h"

#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/hardware_address.h"
#include "base/status.h"
#include "base/text.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {

v1::Link ParseLink(absl::string_view payload) {
  const auto header = FromBytes<ifinfomsg>(payload);
  const Attributes attributes = Attributes::After<ifinfomsg>(payload);
  const Attributes details = attributes.Nested(IFLA_LINKINFO);
  v1::Link link;
  link.set_index(header.ifi_index);
  link.set_name(attributes.Text(IFLA_IFNAME));
  link.set_alias(attributes.Text(IFLA_IFALIAS));
  link.set_kind(Printable(details.Text(IFLA_INFO_KIND)));
  link.set_hardware_type(header.ifi_type);
  link.set_mac(FormatHardwareAddress(attributes.Bytes(IFLA_ADDRESS)));
  link.set_up((header.ifi_flags & IFF_UP) != 0);
  // IFF_LOWER_UP, which the C library's header lacks.
  link.set_no_carrier((header.ifi_flags & 1 << 16) == 0);
  link.set_mtu(attributes.U32(IFLA_MTU));
  link.set_oper_state(attributes.U8(IFLA_OPERSTATE));
  link.set_immovable(attributes.U8(kNetnsImmutable) != 0);
  link.set_master_index(attributes.S32(IFLA_MASTER));
  link.set_leads_elsewhere(attributes.Has(IFLA_LINK_NETNSID));
  // For a veth or netkit pair, IFLA_LINK is the other end, not a lower link.
  if (link.leads_elsewhere() || link.kind() == "veth" ||
      link.kind() == "netkit")
    return link;
  const int lower = link.kind() == "vxlan"
                        ? details.Nested(IFLA_INFO_DATA).S32(IFLA_VXLAN_LINK)
                        : attributes.S32(IFLA_LINK);
  if (lower != link.index()) link.set_lower_index(lower);
  return link;
}

NetlinkRequest LinkRequest(int type, int index, uint32_t flags,
                           uint32_t flags_to_change) {
  return {type, 0,
          BytesOf(ifinfomsg{.ifi_index = index,
                            .ifi_flags = flags,
                            .ifi_change = flags_to_change})};
}

absl::StatusOr<std::vector<std::string>> DumpLinks(NetlinkSocket* socket,
                                                   int namespace_id) {
  // Only with a mask does the kernel make room for its largest link, which a
  // borrower's alternative names can make very large.
  NetlinkRequest request = LinkRequest(RTM_GETLINK, 0);
  request.PutU32(IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
  if (namespace_id != kThisNamespace)
    request.PutU32(IFLA_TARGET_NETNSID, namespace_id);
  return socket->Dump(RTM_GETLINK, request.payload());
}

absl::StatusOr<std::vector<v1::Link>> ListLinks(NetlinkSocket* socket) {
  ASSIGN_OR_RETURN(std::vector<std::string> payloads,
                   DumpLinks(socket, kThisNamespace));
  std::vector<v1::Link> links(payloads.size());
  std::ranges::transform(payloads, links.begin(), ParseLink);
  return links;
}

absl::StatusOr<std::string> GetLinkPayload(NetlinkSocket* socket, int index,
                                           int namespace_id,
                                           const std::string& name) {
  NetlinkRequest request = LinkRequest(RTM_GETLINK, index);
  if (index == 0) request.PutText(IFLA_IFNAME, name);
  if (namespace_id != kThisNamespace)
    request.PutU32(IFLA_TARGET_NETNSID, namespace_id);
  return socket->Get(request);
}

absl::StatusOr<v1::Link> GetLink(NetlinkSocket* socket, int index,
                                 int namespace_id) {
  ASSIGN_OR_RETURN(const std::string payload,
                   GetLinkPayload(socket, index, namespace_id));
  return ParseLink(payload);
}

absl::StatusOr<v1::Link> GetLinkByName(NetlinkSocket* socket,
                                       const std::string& name,
                                       int namespace_id) {
  ASSIGN_OR_RETURN(const std::string payload,
                   GetLinkPayload(socket, 0, namespace_id, name));
  return ParseLink(payload);
}

std::vector<absl::string_view> SplitHops(absl::string_view multipath) {
  std::vector<absl::string_view> hops;
  for (size_t size = 0; (size = FromBytes<rtnexthop>(multipath).rtnh_len) >=
                        sizeof(rtnexthop);) {
    hops.push_back(multipath.substr(0, size));
    multipath.remove_prefix(hops.back().size());
  }
  return hops;
}

std::set<int> LinksOfRoute(const Attributes& route) {
  std::set<int> indexes;
  if (route.Has(RTA_OIF)) indexes.insert(route.S32(RTA_OIF));
  for (absl::string_view hop : SplitHops(route.Bytes(RTA_MULTIPATH)))
    indexes.insert(FromBytes<rtnexthop>(hop).rtnh_ifindex);
  return indexes;
}

}  // namespace drawbridge
