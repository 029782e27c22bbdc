// A virtual link dies with its namespace. Some kinds can be made again.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_REMAKE_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_REMAKE_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {

// Makes a bare link like the snapshot's, under `name`. Returns a reason if that
// can never be done. An error may be transient, as while the kernel is still
// deleting the old link.
absl::StatusOr<std::optional<std::string>> RemakeLink(
    NetlinkSocket* socket, const v1::LinkSnapshot& snapshot,
    const std::string& name);

// If the link `index` is a veth that RemakeLink made as `name`, puts its far
// end back, and returns a failure that says what that end has lost.
absl::Status RestoreFarEnd(NetlinkSocket* socket, int index,
                           const v1::LinkSnapshot& snapshot,
                           const std::string& name);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_REMAKE_H_
