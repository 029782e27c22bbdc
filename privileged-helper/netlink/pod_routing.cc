#include "privileged-helper/netlink/pod_routing.h"

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/addresses.h"
#include "base/keyed_mutex.h"
#include "base/status.h"
#include "privileged-helper/netlink/link_routing.h"
#include "privileged-helper/netlink/link_setup.h"
#include "privileged-helper/netlink/pod_routing.h"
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

}  // namespace drawbridge
