// The holder of a VLAN link can switch its `reorder_hdr` off, and then send
// into any VLAN. So for an untrusted borrower, the VLAN link stays on the host,
// and their child is a macvlan in passthru mode that rests on it.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_HOST_VLAN_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_HOST_VLAN_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "inventory/netlink/socket.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

// Makes the VLAN link, and the child `name` in `namespace_fd`. After a failure,
// the VLAN link may be left. `sysctls` is where /proc/sys/net is mounted.
absl::Status MakeChildOnHostVlan(NetlinkSocket* socket, const v1::Lease& lease,
                                 const std::string& name, int namespace_fd,
                                 const std::string& sysctls);

// The index of the lease's VLAN link, if it has one. Deleting that link deletes
// the child, in whatever namespace.
absl::StatusOr<std::optional<int>> FindHostVlan(NetlinkSocket* socket,
                                                const v1::Lease& lease);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_HOST_VLAN_H_
