// Moving a link between namespaces wipes much of its state, and a borrower can
// change the rest. A snapshot puts it all back; docs/claims.md has the list.
// Routing rules need no help: they wait for the link's name to return.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_SNAPSHOT_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_SNAPSHOT_H_

#include <string>

#include "absl/status/statusor.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"
#include "privileged-helper/restore/link_routes.h"
#include "privileged-helper/restore/sysctl_cache.h"
#include "proto/device.pb.h"

namespace drawbridge {

// For `away`, see SnapshotRoutes.
absl::StatusOr<v1::LinkSnapshot> TakeSnapshot(NetlinkSocket* socket, int index,
                                              SysctlCache* sysctls,
                                              const v1::LinkSnapshot& away);

// Can be repeated, and restores all that it can. A link that cannot have its
// name back gets all else, under `spare_name`. `sysctls` is where /proc/sys/net
// is mounted.
RestoreFailures RestoreSnapshot(NetlinkSocket* socket, int index,
                                const v1::LinkSnapshot& snapshot,
                                const v1::LinkSnapshot& away,
                                const std::string& spare_name,
                                const std::string& sysctls,
                                BeforeReordering before_reordering);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_SNAPSHOT_H_
