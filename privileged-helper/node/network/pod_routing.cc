#include "privileged-helper/node/network/pod_routing.h"

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/addresses.h"
#include "base/keyed_mutex.h"
#include "base/status.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/node/network/link_routing.h"
#include "privileged-helper/node/network/link_setup.h"
#include "privileged-helper/node/network/route_ranking.h"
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
    ASSIGN_OR_RETURN(const RouteRanking way,
                     RouteRanking::Read(socket, index, {}));
    RETURN_IF_ERROR(way.PlaceAhead(&settings));
  }
  return AddRouting(socket, index, settings, like_dranet);
}

absl::Status PodRouting::AddUnasked(NetlinkSocket* socket,
                                    v1::NetSettings settings) const {
  const auto turn = TakeTurn(inode);
  if (!settings.routes().empty()) {
    ASSIGN_OR_RETURN(const RouteRanking way,
                     RouteRanking::Read(socket, index, cluster_ranges));
    way.PlaceBehind(&settings);
    way.DropWideRules(&settings);
  }
  return AddRouting(socket, index, settings);
}

absl::StatusOr<bool> PodRouting::AddAnnounced(NetlinkSocket* socket,
                                              const IpPrefix& prefix,
                                              uint32_t seconds) const {
  constexpr uint32_t kKernelsPrefixMetric = 256;
  v1::NetSettings settings;
  v1::NetSettings::Route* route = settings.add_routes();
  route->set_destination(prefix.ToString());
  route->set_metric(kKernelsPrefixMetric);
  const auto turn = TakeTurn(inode);
  ASSIGN_OR_RETURN(const RouteRanking way,
                   RouteRanking::Read(socket, index, cluster_ranges));
  way.PlaceBehind(&settings);
  if (settings.routes().empty()) return false;
  RETURN_IF_ERROR(RenewRoute(socket, index, settings.routes(0), seconds));
  return true;
}

absl::Status PodRouting::CheckUnasked(const IpPrefix& address) const {
  for (const IpPrefix& range : cluster_ranges) {
    if (range.Contains(address))
      return absl::InvalidArgumentError(absl::StrCat(
          "the link would have the address ", address.Address(),
          ", which is in the cluster's own range ", range.ToString()));
  }
  return absl::OkStatus();
}

absl::Status PodRouting::LimitUnasked(NetlinkSocket* socket,
                                      std::span<LinkAddress> addresses) const {
  if (addresses.empty()) return absl::OkStatus();
  for (const LinkAddress& address : addresses)
    RETURN_IF_ERROR(CheckUnasked(address.local));
  ASSIGN_OR_RETURN(const RouteRanking way,
                   RouteRanking::Read(socket, index, cluster_ranges));
  for (LinkAddress& address : addresses) {
    IpPrefix subnet = address.local;
    if (!address.peer.empty()) subnet.bytes = address.peer;
    address.has_subnet_route = way.Admit(subnet.Network());
  }
  return absl::OkStatus();
}

}  // namespace drawbridge
