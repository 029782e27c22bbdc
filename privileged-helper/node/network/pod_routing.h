#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_POD_ROUTING_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_POD_ROUTING_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/addresses.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/node/network/link_setup.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

// Adds one link's routing to a pod, ranked as RouteRanking says. Calls for one
// pod take turns, since each goes by the routes that are there.
struct PodRouting {
  // The inode of the pod's namespace.
  uint64_t inode = 0;
  int index = 0;
  std::vector<IpPrefix> cluster_ranges;
  // See AddRouting.
  bool like_dranet = false;

  // Adds the routing that the claim asks for.
  absl::Status AddAsked(NetlinkSocket* socket, v1::NetSettings settings) const;

  // Adds the routing that the link had at home, or has from DHCP.
  absl::Status AddUnasked(NetlinkSocket* socket,
                          v1::NetSettings settings) const;

  // Adds a route, for `seconds`, to a prefix that a router says is on the link.
  // False if RouteRanking refuses it.
  absl::StatusOr<bool> AddAnnounced(NetlinkSocket* socket,
                                    const IpPrefix& prefix,
                                    uint32_t seconds) const;

  // Refuses an address that nobody asked for, if it is the cluster's.
  absl::Status CheckUnasked(const IpPrefix& address) const;
  // CheckUnasked for each address. Clears `has_subnet_route` where RouteRanking
  // refuses the route to the subnet.
  absl::Status LimitUnasked(NetlinkSocket* socket,
                            std::span<LinkAddress> addresses) const;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_POD_ROUTING_H_
