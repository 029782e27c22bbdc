#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_ROUTES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_ROUTES_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"
#include "proto/device.pb.h"

namespace drawbridge {

// Completes a snapshot that has its addresses and next hops. `away` has the
// `shared_routes` and `route_order` of links that are lent now, which know of
// routes that the kernel no longer has.
absl::Status SnapshotRoutes(NetlinkSocket* socket, int index,
                            const v1::LinkSnapshot& away,
                            v1::LinkSnapshot* snapshot);

void RestoreRoutes(NetlinkSocket* socket, int index,
                   const v1::LinkSnapshot& snapshot,
                   const v1::LinkSnapshot& away, RestoreFailures* failures);

// To put routes in order, some are deleted and added again, and those may be
// another link's. This callback gets them first, to add them to the stored
// snapshot's `shared_routes`.
using BeforeReordering =
    absl::FunctionRef<absl::Status(const std::vector<std::string>& routes)>;

// Once the addresses are final: removes the prefix routes that the link did not
// have, and puts routes that tie in their order.
absl::Status SettleRoutes(NetlinkSocket* socket, int index,
                          const v1::LinkSnapshot& snapshot,
                          BeforeReordering before_reordering);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_ROUTES_H_
