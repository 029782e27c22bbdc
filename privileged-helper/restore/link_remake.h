// A virtual link dies with its namespace. Some kinds can be made again.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_REMAKE_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_REMAKE_H_

#include <string>

#include "absl/status/status.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {

// Makes a bare link like the snapshot's, under `name`. Unimplemented or
// NotFound if that can never be done; any other failure may pass, as while the
// kernel is still removing the old one.
absl::Status RemakeLink(NetlinkSocket* socket, const v1::LinkSnapshot& snapshot,
                        const std::string& name);

// If the link `index` is a veth that RemakeLink made as `name`, puts its far
// end back, and returns a failure that says what that end has lost.
absl::Status RestoreFarEnd(NetlinkSocket* socket, int index,
                           const v1::LinkSnapshot& snapshot,
                           const std::string& name);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_REMAKE_H_
