#include "privileged-helper/netlink/link_setup.h"

#include <linux/rtnetlink.h>
#include <net/if.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/addresses.h"
#include "base/status.h"
#include "privileged-helper/netlink/link_changes.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/message.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {
namespace {

absl::Status AddAddress(NetlinkSocket* socket, int index,
                        const IpPrefix& address) {
  // Probing would leave an IPv6 address unusable as the container starts.
  const ifaddrmsg header{.ifa_family = static_cast<uint8_t>(address.family),
                         .ifa_prefixlen = static_cast<uint8_t>(address.length),
                         .ifa_flags = static_cast<uint8_t>(
                             address.family == AF_INET6 ? IFA_F_NODAD : 0),
                         .ifa_index = static_cast<uint32_t>(index)};
  return socket->Change(
      NetlinkRequest(RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE, BytesOf(header))
          .Put(IFA_LOCAL, address.bytes));
}

NewRoute RouteToAdd(int index, const v1::NetSettings::Route& route) {
  const IpPrefix destination =
      ParseIpPrefix(route.destination()).value().Network();
  const rtmsg header{.rtm_family = static_cast<uint8_t>(destination.family),
                     .rtm_dst_len = static_cast<uint8_t>(destination.length),
                     .rtm_protocol = RTPROT_STATIC,
                     .rtm_scope = static_cast<uint8_t>(route.scope()),
                     .rtm_type = RTN_UNICAST};
  // Without NLM_F_EXCL, so that it can go ahead of a route of the CNI's.
  NewRoute result{absl::StrCat("the route to ", route.destination()),
                  {RTM_NEWROUTE, NLM_F_CREATE, BytesOf(header)}};
  result.request.Put(RTA_DST, destination.bytes)
      .PutU32(RTA_OIF, index)
      .PutU32(RTA_TABLE,
              route.table() == 0 ? uint32_t{RT_TABLE_MAIN} : route.table());
  if (!route.gateway().empty()) {
    result.request.Put(RTA_GATEWAY,
                       ParseIpAddress(route.gateway()).value().bytes);
    absl::StrAppend(&result.description, " via ", route.gateway());
  }
  if (!route.source().empty())
    result.request.Put(RTA_PREFSRC,
                       ParseIpAddress(route.source()).value().bytes);
  return result;
}

}  // namespace

absl::Status SetUpLink(NetlinkSocket* socket, int index,
                       const v1::NetSettings& settings) {
  const v1::NetSettings::Interface& interface = settings.interface();
  if (!interface.hardware_addr().empty()) {
    const std::string bytes =
        ParseHardwareAddress(interface.hardware_addr()).value();
    // The kernel would cut a longer one short.
    ASSIGN_OR_RETURN(const v1::Link link, GetLink(socket, index));
    if (FormatHardwareAddress(bytes).size() != link.mac().size())
      return absl::InvalidArgumentError(absl::StrCat(
          "interface.hardwareAddr: this link needs one as long as ",
          link.mac()));
    RETURN_IF_ERROR(WithContext(
        socket->Change(
            LinkRequest(RTM_SETLINK, index).Put(IFLA_ADDRESS, bytes)),
        absl::StrCat("the kernel refused the hardware address ",
                     interface.hardware_addr())));
  }
  if (interface.has_mtu()) {
    RETURN_IF_ERROR(WithContext(
        socket->Change(
            LinkRequest(RTM_SETLINK, index).PutU32(IFLA_MTU, interface.mtu())),
        absl::StrCat("the kernel refused the MTU ", interface.mtu())));
  }
  RETURN_IF_ERROR(WithContext(
      socket->Change(LinkRequest(RTM_SETLINK, index, IFF_UP, IFF_UP)),
      "bring the link up"));
  for (const std::string& address : interface.addresses()) {
    RETURN_IF_ERROR(
        WithContext(AddAddress(socket, index, ParseIpPrefix(address).value()),
                    absl::StrCat("the kernel refused the address ", address)));
  }
  std::vector<NewRoute> routes;
  for (const v1::NetSettings::Route& route : settings.routes())
    routes.push_back(RouteToAdd(index, route));
  return AddRoutes(socket, std::move(routes));
}

}  // namespace drawbridge
