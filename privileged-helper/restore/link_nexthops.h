// When a link moves, its next-hop objects are deleted, and leave their groups.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_NEXTHOPS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_NEXTHOPS_H_

#include <cstdint>
#include <set>

#include "absl/status/status.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"
#include "proto/device.pb.h"

namespace drawbridge {

// `away` has the next hops of links that are lent now.
absl::Status SnapshotNexthops(NetlinkSocket* socket, int index,
                              const v1::LinkSnapshot& away,
                              v1::LinkSnapshot* snapshot);

std::set<uint32_t> NexthopIds(const v1::LinkSnapshot& snapshot);

void RestoreNexthops(NetlinkSocket* socket, int index,
                     const v1::LinkSnapshot& snapshot, Failures* failures);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_NEXTHOPS_H_
