#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_ETHTOOL_SETTINGS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_ETHTOOL_SETTINGS_H_

#include <string>

#include "absl/status/status.h"
#include "inventory/netlink/socket.h"
#include "proto/net_settings.pb.h"
namespace drawbridge {

// If the link lacks a setting, fails and names it before changing anything.
absl::Status ApplyEthtool(const NetlinkSocket& socket, const std::string& link,
                          const v1::NetSettings::Ethtool& wanted);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_ETHTOOL_SETTINGS_H_
