// Changes to links that more than one caller makes.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_CHANGES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_CHANGES_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {

// Moves a link and names it in one request, so that its old name cannot clash
// in `target`; an alternative name can. The link arrives down and without
// addresses, at `wanted_index` if that is given and free.
absl::Status MoveLink(NetlinkSocket* source, int index,
                      const NetNamespace& target, const std::string& name,
                      int wanted_index = 0);

// A request to make a link of `kind`, with `data` as that kind's attributes.
NetlinkRequest NewLinkRequest(const std::string& name, const std::string& kind,
                              absl::string_view data);

// A request to make a child of the link `parent_index`.
NetlinkRequest NewChildRequest(int parent_index, const v1::Child& child,
                               const std::string& name);

// Whether the namespace that AssignNamespaceId gave this id is still there.
absl::StatusOr<bool> NamespaceLives(NetlinkSocket* socket, int namespace_id);

// AssignNamespaceId chooses ids in [kFirstOwnNamespaceId, kNoNamespaceId).
inline constexpr int kFirstOwnNamespaceId = 1 << 20;
inline constexpr int kNoNamespaceId = 1 << 30;

// The id by which `socket`'s namespace knows `other`; assigned if it has none.
absl::StatusOr<int> AssignNamespaceId(NetlinkSocket* socket,
                                      const NetNamespace& other);

struct NewRoute {
  // Names the route in the error, should the kernel refuse it.
  std::string description;
  NetlinkRequest request;
};

// Adds as many routes as the kernel takes, in whatever order works, and returns
// the first refusal. A route that is already there counts as added.
absl::Status AddRoutes(NetlinkSocket* socket, std::vector<NewRoute> routes);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_CHANGES_H_
