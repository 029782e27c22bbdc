// Sets up a link that has just arrived in a pod. All settings must have passed
// CheckNetSettings.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_SETUP_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_SETUP_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "base/addresses.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

struct PodLink {
  const NetNamespace* pod;
  // Opened in it.
  NetlinkSocket* socket;
  int index;
  std::string name;
  // Where /proc/sys/net is mounted.
  std::string sysctls;
};

// All of `settings` but its name and its routing. The link is left up.
absl::Status SetUpLink(const PodLink& link, const v1::NetSettings& settings);

// The kernel takes it away after `seconds`, unless that is 0 or it is added
// again.
absl::Status AddAddress(NetlinkSocket* socket, int index,
                        const IpPrefix& address, uint32_t seconds = 0);
absl::Status RemoveAddress(NetlinkSocket* socket, int index,
                           const IpPrefix& address);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_LINK_SETUP_H_
