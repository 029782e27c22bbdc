// Questions about links. None of them needs a privilege in the socket's own
// namespace.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_QUERIES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_QUERIES_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/addresses.h"
#include "privileged-helper/netlink/message.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {

// In place of a namespace id: the socket's own namespace.
inline constexpr int kThisNamespace = -1;

// From the payload of an RTM_NEWLINK.
v1::Link ParseLink(absl::string_view payload);

// Every link, without its addresses.
absl::StatusOr<std::vector<v1::Link>> ListLinks(NetlinkSocket* socket);

// The payloads of the links of any namespace.
absl::StatusOr<std::vector<std::string>> DumpLinks(NetlinkSocket* socket,
                                                   int namespace_id);

// Fills in the global addresses of `links`. A tentative one may be somebody
// else's.
absl::Status FillInAddresses(NetlinkSocket* socket,
                             std::vector<v1::Link>* links,
                             bool with_tentative = true);

struct Ipv6Address {
  IpPrefix address;
  // The kernel is still probing for it, or has found it in use.
  bool is_tentative = false;
  uint32_t seconds_left = 0;
};

// Those of a link that have the RT_SCOPE_* value `scope`, the oldest last.
absl::StatusOr<std::vector<Ipv6Address>> Ipv6AddressesOf(NetlinkSocket* socket,
                                                         int index, int scope);

// NotFound if there is no such link; InvalidArgument if no such namespace.
absl::StatusOr<v1::Link> GetLink(NetlinkSocket* socket, int index,
                                 int namespace_id = kThisNamespace);
absl::StatusOr<v1::Link> GetLinkByName(NetlinkSocket* socket,
                                       const std::string& name,
                                       int namespace_id = kThisNamespace);

// The same as a payload. With an `index` of 0, it goes by `name`.
absl::StatusOr<std::string> GetLinkPayload(NetlinkSocket* socket, int index,
                                           int namespace_id = kThisNamespace,
                                           const std::string& name = "");

// By index.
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
// neither of those two.
absl::Status IgnoreOtherRoutes(const NetlinkSocket& listener);

// The start of any request about one link.
NetlinkRequest LinkRequest(int type, int index, uint32_t flags = 0,
                           uint32_t flags_to_change = 0);

// Each hop of an RTA_MULTIPATH attribute: an rtnexthop and its attributes.
std::vector<absl::string_view> SplitHops(absl::string_view multipath);

// The indexes of the links that a route leaves by.
std::set<int> LinksOfRoute(const Attributes& route);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_QUERIES_H_
