// Moving a link between namespaces wipes its addresses, routes, neighbours,
// sysctls and qdiscs, and a borrower can change the rest. A snapshot puts it
// all back. Routing rules need no help: they wait for the link's name to
// return.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_SNAPSHOT_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_SNAPSHOT_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {

// `sysctls` is where /proc/sys/net is mounted.
absl::StatusOr<v1::LinkSnapshot> TakeSnapshot(NetlinkSocket* socket, int index,
                                              const std::string& sysctls);

// Can be repeated. Restores all that it can, and returns the first failure. A
// link that cannot have its name back is left down and bare.
absl::Status RestoreSnapshot(NetlinkSocket* socket, int index,
                             const v1::LinkSnapshot& snapshot,
                             const std::string& sysctls);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_SNAPSHOT_H_
