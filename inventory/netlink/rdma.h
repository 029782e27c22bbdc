// RDMA netlink. Each socket must be of the protocol NETLINK_RDMA, and sees the
// devices of its own network namespace.

#ifndef DRAWBRIDGE_INVENTORY_NETLINK_RDMA_H_
#define DRAWBRIDGE_INVENTORY_NETLINK_RDMA_H_

#include <rdma/rdma_netlink.h>

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"

namespace drawbridge {

// `command` is an RDMA_NLDEV_CMD_* value.
constexpr int RdmaMessageType(int command) {
  return RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
}

inline NetlinkRequest RdmaRequest(int command) {
  return {RdmaMessageType(command), 0, ""};
}

// Each device's index, by its name. An index stays the same in every namespace.
absl::StatusOr<std::map<std::string, uint32_t>> ListRdmaDevices(
    NetlinkSocket* socket);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_NETLINK_RDMA_H_
