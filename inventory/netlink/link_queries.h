// Questions about links. None of them needs a privilege in the socket's own
// namespace.

#ifndef DRAWBRIDGE_INVENTORY_NETLINK_LINK_QUERIES_H_
#define DRAWBRIDGE_INVENTORY_NETLINK_LINK_QUERIES_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {

// In place of a namespace id: the socket's own namespace.
inline constexpr int kThisNamespace = -1;

// The loopback link has this index in every namespace.
inline constexpr int kLoopbackIndex = 1;

// From the payload of an RTM_NEWLINK.
v1::Link ParseLink(absl::string_view payload);

// Every link, without its addresses.
absl::StatusOr<std::vector<v1::Link>> ListLinks(NetlinkSocket* socket);

// The payloads of the links of any namespace.
absl::StatusOr<std::vector<std::string>> DumpLinks(NetlinkSocket* socket,
                                                   int namespace_id);

// NotFound if there is no such link; InvalidArgument if no such namespace.
absl::StatusOr<v1::Link> GetLink(NetlinkSocket* socket, int index,
                                 int namespace_id = kThisNamespace);
absl::StatusOr<v1::Link> GetLinkByName(NetlinkSocket* socket,
                                       const std::string& name,
                                       int namespace_id = kThisNamespace);

// The link's RTM_NEWLINK payload. With an `index` of 0, looks up `name`.
absl::StatusOr<std::string> GetLinkPayload(NetlinkSocket* socket, int index,
                                           int namespace_id = kThisNamespace,
                                           const std::string& name = "");

// The start of any request about one link.
NetlinkRequest LinkRequest(int type, int index, uint32_t flags = 0,
                           uint32_t flags_to_change = 0);

// Each hop of an RTA_MULTIPATH attribute: an rtnexthop and its attributes.
std::vector<absl::string_view> SplitHops(absl::string_view multipath);

// The indexes of the links that a route leaves by.
std::set<int> LinksOfRoute(const Attributes& route);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_NETLINK_LINK_QUERIES_H_
