#ifndef DRAWBRIDGE_INVENTORY_ROUTED_LINKS_H_
#define DRAWBRIDGE_INVENTORY_ROUTED_LINKS_H_

#include <set>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/addresses.h"
#include "inventory/netlink/socket.h"
namespace drawbridge {

// The links that the routes depend on, by index.
struct RoutedLinks {
  // Those with the best default routes of the main table, for each IP version,
  // ties included.
  std::set<int> uplinks;
  // The source addresses that those routes name. The kernel deletes an IPv4
  // route with its source.
  std::vector<IpPrefix> uplink_sources;
  // Those that share an IPv4 route, which the kernel deletes if either leaves.
  std::set<int> multipath;
  // Those of every route that was weighed. IPv4 routes go with their link or
  // its address, and have no event of their own then.
  std::set<int> involved;
};

// Reads every route of the namespace.
absl::StatusOr<RoutedLinks> ListRoutedLinks(NetlinkSocket* socket);

// The links that the kernel would really use for the outside.
absl::StatusOr<std::set<int>> LinksToTheOutside(NetlinkSocket* socket);

// Has the kernel keep from a listener each event about a route that changes
// neither ListRoutedLinks nor LinksToTheOutside.
absl::Status IgnoreOtherRoutes(const NetlinkSocket& listener);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_ROUTED_LINKS_H_
