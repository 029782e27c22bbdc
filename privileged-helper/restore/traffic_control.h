// A link's queueing disciplines, classes and filters, and the actions of other
// links that send packets to it.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_TRAFFIC_CONTROL_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_TRAFFIC_CONTROL_H_

#include "absl/status/status.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"
#include "proto/device.pb.h"

namespace drawbridge {

absl::Status SnapshotTrafficControl(NetlinkSocket* socket, int index,
                                    v1::LinkSnapshot* snapshot);

void RestoreTrafficControl(NetlinkSocket* socket, int index,
                           const v1::LinkSnapshot& snapshot,
                           Failures* failures);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_TRAFFIC_CONTROL_H_
