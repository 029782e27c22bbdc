// A link's driver settings. `socket` gives only the network namespace.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_ETHTOOL_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_ETHTOOL_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "google/protobuf/map.h"
#include "inventory/netlink/socket.h"

namespace drawbridge {

using EthtoolSnapshot = google::protobuf::Map<uint32_t, std::string>;

// Features, private flags, rings, channels, coalescing, pause frames and the
// message level, as far as the driver has them.
EthtoolSnapshot TakeEthtoolSnapshot(const NetlinkSocket& socket,
                                    const std::string& link);
absl::Status RestoreEthtool(const NetlinkSocket& socket,
                            const std::string& link,
                            const EthtoolSnapshot& snapshot);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_ETHTOOL_H_
