// The entries that somebody has made for a link in the neighbour, proxy and
// forwarding tables. The forwarding table also holds the link's further MACs.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_NEIGHBOURS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_NEIGHBOURS_H_

#include "absl/status/status.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"
#include "proto/device.pb.h"

namespace drawbridge {

absl::Status SnapshotNeighbours(NetlinkSocket* socket, int index,
                                v1::LinkSnapshot* snapshot);

void RestoreNeighbours(NetlinkSocket* socket, int index,
                       const v1::LinkSnapshot& snapshot, Failures* failures);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_NEIGHBOURS_H_
