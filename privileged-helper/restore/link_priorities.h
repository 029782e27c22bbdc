// Data centre bridging's table of applications, which RoCE sites use to map
// DSCP values to priorities. The kernel empties it at a move.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_PRIORITIES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_PRIORITIES_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"

namespace drawbridge {

// The link's table; empty if it has none.
std::string ReadDcbApplications(NetlinkSocket* socket, const std::string& link);

// A request to add one entry to the link's table.
NetlinkRequest DcbApplicationRequest(const std::string& link,
                                     absl::string_view entry);

absl::Status RestoreDcbApplications(NetlinkSocket* socket,
                                    const std::string& link,
                                    const std::string& table);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_PRIORITIES_H_
