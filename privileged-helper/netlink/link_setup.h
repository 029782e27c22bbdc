#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_SETUP_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_SETUP_H_

#include "absl/status/status.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

// Gives a link that has just arrived in a pod all of `settings` but the name,
// and brings it up. The settings must have passed CheckNetSettings.
absl::Status SetUpLink(NetlinkSocket* socket, int index,
                       const v1::NetSettings& settings);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_SETUP_H_
