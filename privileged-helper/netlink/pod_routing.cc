#include "privileged-helper/netlink/pod_routing.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/addresses.h"
#include "base/keyed_mutex.h"
#include "base/status.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/link_routing.h"
#include "privileged-helper/netlink/link_setup.h"
#include "privileged-helper/netlink/message.h"
#include "privileged-helper/netlink/socket.h"
#include "privileged-helper/netlink/way_out.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {
namespace {

KeyedMutex::Unlocker TakeTurn(uint64_t inode) {
  static auto* const kPods = new KeyedMutex();
  return kPods->Lock(absl::StrCat(inode));
}

}  // namespace

absl::Status PodRouting::AddAsked(NetlinkSocket* socket,
                                  v1::NetSettings settings) const {
  const auto turn = TakeTurn(inode);
  if (!like_dranet && !settings.routes().empty()) {
    ASSIGN_OR_RETURN(const WayOut way, WayOut::Read(socket, index, {}));
    RETURN_IF_ERROR(way.PlaceAhead(&settings));
  }
  return AddRouting(socket, index, settings, like_dranet);
}

absl::Status PodRouting::AddUnasked(NetlinkSocket* socket,
                                    v1::NetSettings settings) const {
  const auto turn = TakeTurn(inode);
  if (!settings.routes().empty()) {
    ASSIGN_OR_RETURN(const WayOut way,
                     WayOut::Read(socket, index, cluster_ranges));
    way.PlaceBehind(&settings);
    way.DropWideRules(&settings);
  }
  return AddRouting(socket, index, settings);
}

absl::Status PodRouting::AddUnasked(NetlinkSocket* socket,
                                    LinkAddress address) const {
  const auto turn = TakeTurn(inode);
  ASSIGN_OR_RETURN(const WayOut way,
                   WayOut::Read(socket, index, cluster_ranges));
  IpPrefix subnet = address.local;
  if (!address.peer.empty()) subnet.bytes = address.peer;
  address.has_subnet_route = way.Admit(subnet.Network());
  return AddAddress(socket, index, address);
}

absl::Status PodRouting::OverruleRouters(NetlinkSocket* socket,
                                         const v1::NetSettings& claim) const {
  // With these, the claim has asked for the link to be the way out, or has a
  // table of its own.
  if (claim.interface().accept_default_route() || claim.interface().has_vrf() ||
      std::ranges::count(claim.routes(), "::/0",
                         &v1::NetSettings::Route::destination) > 0)
    return absl::OkStatus();
  const auto turn = TakeTurn(inode);
  ASSIGN_OR_RETURN(
      const std::vector<std::string> payloads,
      socket->Dump(RTM_GETROUTE, BytesOf(rtmsg{.rtm_family = AF_INET6}),
                   [&](absl::string_view payload) {
                     const auto header = FromBytes<rtmsg>(payload);
                     return header.rtm_table == RT_TABLE_MAIN &&
                            header.rtm_protocol != RTPROT_STATIC &&
                            header.rtm_dst_len > 0 &&
                            LinksOfRoute(Attributes::After<rtmsg>(payload))
                                .contains(index);
                   }));
  ASSIGN_OR_RETURN(const WayOut way,
                   WayOut::Read(socket, index, cluster_ranges));
  std::vector<IpPrefix> own = ParseIpPrefixes(claim.interface().addresses());
  own.push_back(ParseIpPrefix("fe80::/64").value());
  for (const std::string& payload : payloads) {
    const IpPrefix prefix{
        AF_INET6, std::string(Attributes::After<rtmsg>(payload).Bytes(RTA_DST)),
        FromBytes<rtmsg>(payload).rtm_dst_len};
    if (std::ranges::none_of(own, [&](const IpPrefix& one) {
          return one.length == prefix.length && one.Contains(prefix);
        }))
      way.Overrule(prefix);
  }
  return absl::OkStatus();
}

}  // namespace drawbridge
