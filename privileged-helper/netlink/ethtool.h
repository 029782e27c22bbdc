// A link's driver settings. `socket` gives only the network namespace.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_ETHTOOL_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_ETHTOOL_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

using EthtoolSnapshot = google::protobuf::Map<uint32_t, std::string>;

// Fails, naming the setting, before it changes anything that the link lacks.
absl::Status ApplyEthtool(const NetlinkSocket& socket, const std::string& link,
                          const v1::NetSettings::Ethtool& wanted);

// Features, private flags, rings, channels, coalescing, pause frames and the
// message level, as far as the driver has them.
EthtoolSnapshot TakeEthtoolSnapshot(const NetlinkSocket& socket,
                                    const std::string& link);
absl::Status RestoreEthtool(const NetlinkSocket& socket,
                            const std::string& link,
                            const EthtoolSnapshot& snapshot);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_ETHTOOL_H_
