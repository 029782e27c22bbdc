#include "privileged-helper/restore/route_messages.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"

namespace drawbridge {
std::vector<std::string> SplitRoute(absl::string_view route) {
  if (FromBytes<rtmsg>(route).rtm_family != AF_INET6)
    return {std::string(route)};
  const Attributes attributes = Attributes::After<rtmsg>(route);
  if (!attributes.Has(RTA_MULTIPATH) || attributes.Has(RTA_NH_ID))
    return {std::string(route)};
  std::vector<std::string> routes;
  for (absl::string_view hop : SplitHops(attributes.Bytes(RTA_MULTIPATH)))
    routes.push_back(absl::StrCat(route.substr(0, sizeof(rtmsg)),
                                  attributes.Without({RTA_MULTIPATH}),
                                  EncodeAttribute(RTA_MULTIPATH, hop)));
  return routes;
}

std::string RouteKey(absl::string_view route) {
  const Attributes attributes = Attributes::After<rtmsg>(route);
  // The header starts with the family, the two prefix lengths and the TOS.
  return absl::StrCat(route.substr(0, 4), attributes.U32(RTA_TABLE), " ",
                      attributes.U32(RTA_PRIORITY), " ",
                      attributes.Bytes(RTA_DST), attributes.Bytes(RTA_SRC));
}

std::string RouteIdentity(absl::string_view route) {
  const auto header = FromBytes<rtmsg>(route);
  const Attributes attributes = Attributes::After<rtmsg>(route);
  std::string identity = absl::StrCat(RouteKey(route), header.rtm_type, " ",
                                      header.rtm_protocol, " ");
  if (header.rtm_family == AF_INET)
    absl::StrAppend(&identity, attributes.Bytes(RTA_PREFSRC));
  if (attributes.Has(RTA_NH_ID))
    return absl::StrCat(identity, "id ", attributes.U32(RTA_NH_ID));
  auto add_hop = [&](int index, const Attributes& hop) {
    absl::StrAppend(&identity, index, " ", hop.Bytes(RTA_GATEWAY),
                    hop.Bytes(RTA_VIA));
  };
  if (attributes.Has(RTA_OIF)) add_hop(attributes.S32(RTA_OIF), attributes);
  for (absl::string_view hop : SplitHops(attributes.Bytes(RTA_MULTIPATH)))
    add_hop(FromBytes<rtnexthop>(hop).rtnh_ifindex,
            Attributes::After<rtnexthop>(hop));
  return identity;
}

std::string RouteRequestPayload(absl::string_view route, int from, int to,
                                bool has_nexthops) {
  auto header = FromBytes<rtmsg>(route);
  // The other flags report state, and the kernel refuses them.
  header.rtm_flags &= RTNH_F_ONLINK;
  const Attributes attributes = Attributes::After<rtmsg>(route);
  std::string payload(BytesOf(header));
  if (const int ticks =
          FromBytes<rta_cacheinfo>(attributes.Bytes(RTA_CACHEINFO)).rta_expires;
      ticks > 0)
    payload += EncodeAttribute(
        RTA_EXPIRES, BytesOf(static_cast<int>(ticks / sysconf(_SC_CLK_TCK))));
  if (has_nexthops && attributes.Has(RTA_NH_ID))
    return payload +
           attributes.Without({RTA_CACHEINFO, RTA_OIF, RTA_GATEWAY, RTA_VIA,
                               RTA_MULTIPATH, RTA_ENCAP, RTA_ENCAP_TYPE});

  auto renumbered = [&](int index) { return index == from ? to : index; };
  if (attributes.Has(RTA_OIF))
    payload +=
        EncodeAttribute(RTA_OIF, BytesOf(renumbered(attributes.S32(RTA_OIF))));
  std::string hops;
  for (absl::string_view hop : SplitHops(attributes.Bytes(RTA_MULTIPATH))) {
    auto start = FromBytes<rtnexthop>(hop);
    start.rtnh_ifindex = renumbered(start.rtnh_ifindex);
    start.rtnh_flags &= RTNH_F_ONLINK;
    absl::StrAppend(&hops, BytesOf(start), hop.substr(sizeof(start)));
  }
  if (!hops.empty()) payload += EncodeAttribute(RTA_MULTIPATH, hops);
  return payload +
         attributes.Without({RTA_CACHEINFO, RTA_NH_ID, RTA_OIF, RTA_MULTIPATH});
}

std::string DescribeRoute(absl::string_view route) {
  const auto header = FromBytes<rtmsg>(route);
  if (header.rtm_family == AF_MPLS) return "an MPLS route";
  const Attributes attributes = Attributes::After<rtmsg>(route);
  // The kernel leaves out a destination that is all zeros.
  std::string destination(attributes.Bytes(RTA_DST));
  destination.resize(header.rtm_family == AF_INET ? 4 : 16);
  std::array<char, INET6_ADDRSTRLEN> text = {};
  inet_ntop(header.rtm_family, destination.data(), text.data(), text.size());
  return absl::StrCat("the route to ", text.data(), "/", header.rtm_dst_len,
                      " in table ", attributes.U32(RTA_TABLE));
}

}  // namespace drawbridge
