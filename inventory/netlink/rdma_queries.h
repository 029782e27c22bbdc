// Questions about RDMA devices. Each socket must be of the protocol
// NETLINK_RDMA.

#ifndef DRAWBRIDGE_INVENTORY_NETLINK_RDMA_QUERIES_H_
#define DRAWBRIDGE_INVENTORY_NETLINK_RDMA_QUERIES_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "inventory/netlink/socket.h"
namespace drawbridge {

// Whether RDMA is in exclusive mode. False on a kernel too old to say.
absl::StatusOr<bool> IsRdmaExclusive(NetlinkSocket* socket);

struct RdmaPortStatus {
  // The port's state as sysfs words it, such as "ACTIVE".
  std::string state;
  // The index of the port's link; 0 if that is not in the socket's namespace.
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
