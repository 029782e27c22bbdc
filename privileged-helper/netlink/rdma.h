// RDMA netlink. Each socket must be of the protocol NETLINK_RDMA, and sees the
// devices of its own network namespace.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_RDMA_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_RDMA_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "privileged-helper/netlink/socket.h"

namespace drawbridge {

// False also on a kernel too old to say.
absl::StatusOr<bool> IsRdmaExclusive(NetlinkSocket* socket);

// By name. An index stays the same in every namespace.
absl::StatusOr<std::map<std::string, uint32_t>> ListRdmaDevices(
    NetlinkSocket* socket);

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

// Needs exclusive mode and real root, and the calling thread, not just the
// socket, in the namespace that has the device. It ends every use of the
// device, and may renumber its nodes and remake its IPoIB links.
absl::Status MoveRdmaDevice(NetlinkSocket* source, uint32_t index,
                            const NetNamespace& target);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_RDMA_H_
