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
  // The links with the best default routes of the main table, for each IP
  // version, ties included.
  std::set<int> uplinks;
  // The source addresses that those default routes name. The kernel deletes an
  // IPv4 route with its source.
  std::vector<IpPrefix> uplink_sources;
  // Links that share an IPv4 route, which the kernel deletes if one leaves.
  std::set<int> multipath;
  // The links of every route considered. An IPv4 route vanishes with its link
  // or the link's address, and sends no event of its own then.
  std::set<int> involved;
};

// Reads every route of the namespace.
absl::StatusOr<RoutedLinks> ListRoutedLinks(NetlinkSocket* socket);

// The links that the kernel would really use for the outside.
absl::StatusOr<std::set<int>> LinksToTheOutside(NetlinkSocket* socket);

// Attaches a socket filter that drops the events of routes that affect neither
// ListRoutedLinks nor LinksToTheOutside.
absl::Status IgnoreOtherRoutes(const NetlinkSocket& listener);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_ROUTED_LINKS_H_
