#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_ROUTE_RANKING_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_ROUTE_RANKING_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/addresses.h"
#include "inventory/netlink/socket.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

// The routes of a pod's other links, and how a new link's routes rank among
// them. Routes that the link's claim asks for go ahead. Routes that it has only
// from its host or from the wire take no traffic from the CNI.
class RouteRanking {
 public:
  // Reads the pod's routes, for the link `index`. `cluster_ranges` are reached
  // by the CNI's routes, though no route need name them. `socket` must outlive
  // the result.
  static absl::StatusOr<RouteRanking> Read(
      NetlinkSocket* socket, int index, std::vector<IpPrefix> cluster_ranges);

  // Gives IPv6 routes metrics that put them ahead of routes to the same
  // destination, as IPv4 routes go by themselves. Equal metrics would share the
  // traffic.
  absl::Status PlaceAhead(v1::NetSettings* asked) const;

  // Drops the main table's routes that Admit refuses, and puts the rest behind
  // routes to the same destination. A route that is there already keeps its
  // place.
  void PlaceBehind(v1::NetSettings* unasked) const;

  // Whether the link may have a route to `destination` that nobody asked for.
  // If that covers a range of the cluster, adds a route that keeps the range on
  // the CNI.
  bool Admit(const IpPrefix& destination) const;

  // Drops the rules that would lead the CNI's traffic to one of these routes.
  void DropWideRules(v1::NetSettings* unasked) const;

 private:
  struct Route {
    IpPrefix destination;
    uint32_t table = 0;
    uint32_t metric = 0;
    std::string payload;
  };

  RouteRanking(NetlinkSocket* socket, std::vector<IpPrefix> cluster_ranges)
      : socket_(socket), cluster_ranges_(std::move(cluster_ranges)) {}

  std::set<uint32_t> MetricsOfEquals(const IpPrefix& destination,
                                     uint32_t table) const;
  // The metric of a route like this that the link has been given before.
  std::optional<uint32_t> PresentMetric(const v1::NetSettings::Route& route,
                                        uint32_t table) const;
  bool AddCniRouteFor(const IpPrefix& range, const IpPrefix& cover) const;
  // Null if the CNI has no route for all of `range`.
  const Route* CniRouteFor(const IpPrefix& range) const;
  bool TouchesCluster(const IpPrefix& prefix) const;

  NetlinkSocket* socket_;
  std::vector<IpPrefix> cluster_ranges_;
  // By the bytes of their destinations: the other links' routes, and those that
  // this link has been given.
  std::multimap<std::string, Route> routes_;
  std::multimap<std::string, Route> own_routes_;
  // The main table's routes whose link has a default route that is not ours.
  std::vector<Route> cni_routes_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_ROUTE_RANKING_H_
