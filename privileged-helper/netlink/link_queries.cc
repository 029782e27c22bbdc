#include "privileged-helper/netlink/link_queries.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/addresses.h"
#include "base/status.h"
#include "base/text.h"
#include "privileged-helper/netlink/message.h"
#include "privileged-helper/netlink/socket.h"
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
  // For a pair, IFLA_LINK is the other end, on which nothing rests.
  if (link.leads_elsewhere() || link.kind() == "veth" ||
      link.kind() == "netkit")
    return link;
  const int lower = link.kind() == "vxlan"
                        ? details.Nested(IFLA_INFO_DATA).S32(IFLA_VXLAN_LINK)
                        : attributes.S32(IFLA_LINK);
  if (lower != link.index()) link.set_lower_index(lower);
  return link;
}

namespace {

// A VPN overrides the default route with two halves of it.
constexpr int kLongestWidePrefix = 3;

bool AffectsRoutedLinks(absl::string_view route) {
  const auto header = FromBytes<rtmsg>(route);
  return header.rtm_dst_len <= kLongestWidePrefix ||
         (header.rtm_family == AF_INET &&
          Attributes::After<rtmsg>(route).Has(RTA_MULTIPATH));
}

// One that needs no probing has the flag too, for a moment.
bool IsTentative(const ifaddrmsg& header) {
  return (header.ifa_flags & (IFA_F_TENTATIVE | IFA_F_NODAD)) ==
         IFA_F_TENTATIVE;
}

// From the payload of an RTM_NEWADDR.
IpPrefix AddressOf(absl::string_view payload) {
  const auto header = FromBytes<ifaddrmsg>(payload);
  const Attributes attributes = Attributes::After<ifaddrmsg>(payload);
  // Where both are there, IFA_ADDRESS is the far end's.
  return {header.ifa_family,
          std::string(attributes.Bytes(
              attributes.Has(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS)),
          header.ifa_prefixlen};
}

}  // namespace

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

absl::Status FillInAddresses(NetlinkSocket* socket,
                             std::vector<v1::Link>* links,
                             bool with_tentative) {
  ASSIGN_OR_RETURN(std::vector<std::string> payloads,
                   socket->Dump(RTM_GETADDR, BytesOf(ifaddrmsg{})));
  std::map<uint32_t, v1::Link*> by_index;
  for (v1::Link& link : *links) by_index[link.index()] = &link;
  for (const std::string& payload : payloads) {
    const auto header = FromBytes<ifaddrmsg>(payload);
    const bool is_ip =
        header.ifa_family == AF_INET || header.ifa_family == AF_INET6;
    if (!is_ip || header.ifa_scope != RT_SCOPE_UNIVERSE ||
        !by_index.contains(header.ifa_index) ||
        (!with_tentative && IsTentative(header)))
      continue;
    by_index[header.ifa_index]->add_addresses(AddressOf(payload).ToString());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Ipv6Address>> Ipv6AddressesOf(NetlinkSocket* socket,
                                                         int index, int scope) {
  ASSIGN_OR_RETURN(
      const std::vector<std::string> payloads,
      socket->Dump(RTM_GETADDR, BytesOf(ifaddrmsg{.ifa_family = AF_INET6})));
  std::vector<Ipv6Address> addresses;
  for (const std::string& payload : payloads) {
    const auto header = FromBytes<ifaddrmsg>(payload);
    const auto times = FromBytes<ifa_cacheinfo>(
        Attributes::After<ifaddrmsg>(payload).Bytes(IFA_CACHEINFO));
    if (header.ifa_family == AF_INET6 &&
        std::cmp_equal(header.ifa_index, index) &&
        std::cmp_equal(header.ifa_scope, scope))
      addresses.push_back(
          {AddressOf(payload), IsTentative(header), times.ifa_valid});
  }
  return addresses;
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

absl::Status IgnoreOtherRoutes(const NetlinkSocket& listener) {
  // AffectsRoutedLinks as a socket filter, which loads in network byte order.
  constexpr uint32_t kFindAttribute = SKF_AD_OFF + SKF_AD_NLATTR;
  auto program = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_H | BPF_ABS, offsetof(nlmsghdr, nlmsg_type)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, htons(RTM_NEWROUTE), 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, htons(RTM_DELROUTE), 0, 8),
      BPF_STMT(BPF_LD | BPF_B | BPF_ABS,
               NLMSG_LENGTH(offsetof(rtmsg, rtm_dst_len))),
      BPF_JUMP(BPF_JMP | BPF_JGT, kLongestWidePrefix, 0, 6),
      BPF_STMT(BPF_LD | BPF_B | BPF_ABS,
               NLMSG_LENGTH(offsetof(rtmsg, rtm_family))),
      BPF_JUMP(BPF_JMP | BPF_JEQ, AF_INET, 0, 5),
      BPF_STMT(BPF_LD | BPF_IMM, NLMSG_SPACE(sizeof(rtmsg))),
      BPF_STMT(BPF_LDX | BPF_IMM, RTA_MULTIPATH),
      BPF_STMT(BPF_LD | BPF_ABS, kFindAttribute),
      BPF_JUMP(BPF_JMP | BPF_JEQ, 0, 1, 0),
      BPF_STMT(BPF_RET, UINT32_MAX),  // Keep it.
      BPF_STMT(BPF_RET, 0),           // Drop it.
  });
  const sock_fprog filter{.len = program.size(), .filter = program.data()};
  return setsockopt(listener.fd(), SOL_SOCKET, SO_ATTACH_FILTER, &filter,
                    sizeof(filter)) == 0
             ? absl::OkStatus()
             : ErrnoStatus("filter the events of routes");
}

absl::StatusOr<RoutedLinks> ListRoutedLinks(NetlinkSocket* socket) {
  ASSIGN_OR_RETURN(
      const std::vector<std::string> routes,
      socket->Dump(RTM_GETROUTE, BytesOf(rtmsg{}), [](absl::string_view route) {
        return AffectsRoutedLinks(route);
      }));
  RoutedLinks result;
  std::map<int, std::map<uint32_t, std::vector<Attributes>>>
      defaults_by_family_and_metric;
  for (const std::string& route : routes) {
    const auto header = FromBytes<rtmsg>(route);
    const Attributes attributes = Attributes::After<rtmsg>(route);
    const std::set<int> links = LinksOfRoute(attributes);
    result.involved.insert(links.begin(), links.end());
    if (header.rtm_family == AF_INET && links.size() > 1)
      result.multipath.insert(links.begin(), links.end());
    if (header.rtm_dst_len != 0 || header.rtm_table != RT_TABLE_MAIN ||
        header.rtm_type != RTN_UNICAST)
      continue;
    defaults_by_family_and_metric[header.rtm_family]
                                 [attributes.U32(RTA_PRIORITY)]
                                     .push_back(attributes);
  }
  for (const auto& [family, by_metric] : defaults_by_family_and_metric) {
    for (const Attributes& best : by_metric.begin()->second) {
      result.uplinks.merge(LinksOfRoute(best));
      if (best.Has(RTA_PREFSRC))
        result.uplink_sources.push_back(
            {.family = family, .bytes = std::string(best.Bytes(RTA_PREFSRC))});
    }
  }
  return result;
}

absl::StatusOr<std::set<int>> LinksToTheOutside(NetlinkSocket* socket) {
  std::set<int> links;
  // This only consults the tables and their rules; nothing is sent.
  for (const char* outside : {"64.0.0.0", "160.0.0.0", "2400::"}) {
    const IpPrefix address = ParseIpAddress(outside).value();
    const rtmsg header{.rtm_family = static_cast<uint8_t>(address.family),
                       .rtm_dst_len = static_cast<uint8_t>(address.length)};
    const absl::StatusOr<std::string> route =
        socket->Get(NetlinkRequest(RTM_GETROUTE, 0, BytesOf(header))
                        .Put(RTA_DST, address.bytes));
    if (absl::IsResourceExhausted(route.status())) return route.status();
    if (route.ok()) links.merge(LinksOfRoute(Attributes::After<rtmsg>(*route)));
  }
  return links;
}

}  // namespace drawbridge
