// Questions about RDMA devices. Each socket must be of the protocol
// NETLINK_RDMA.

#ifndef DRAWBRIDGE_INVENTORY_NETLINK_RDMA_QUERIES_H_
#define DRAWBRIDGE_INVENTORY_NETLINK_RDMA_QUERIES_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "inventory/netlink/socket.h"
namespace drawbridge {

// False also on a kernel too old to say.
absl::StatusOr<bool> IsRdmaExclusive(NetlinkSocket* socket);

struct RdmaPortStatus {
  // As sysfs words it.
  std::string state;
  // Of the port's link, or 0 if that is not in the socket's namespace.
  int link_index = 0;
};

absl::StatusOr<RdmaPortStatus> GetRdmaPort(NetlinkSocket* socket,
                                           const std::string& device,
                                           uint32_t port);

// A kernel module that has a connection on the device, or listens on one of its
// addresses; empty if there is none.
absl::StatusOr<std::string> FindKernelUser(NetlinkSocket* socket,
                                           uint32_t index);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_NETLINK_RDMA_QUERIES_H_
