// The eBPF programs that see a link's traffic.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_EBPF_PROGRAMS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_EBPF_PROGRAMS_H_

#include <vector>

#include "absl/status/status.h"
#include "base/unique_fd.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {

// Adds the TCX programs to the snapshot. Its RTM_NEWLINK has the XDP programs.
absl::Status SnapshotPrograms(int index, v1::LinkSnapshot* snapshot);

// Keeps a snapshot's programs in the kernel while they are not attached.
std::vector<UniqueFd> HoldPrograms(const v1::LinkSnapshot& snapshot);

// Detaches the TCX and XDP programs. A move drops tc's programs by itself.
absl::Status RemovePrograms(NetlinkSocket* socket, int index);

// Restores the XDP and TCX programs. Can be repeated. Restores all that it can,
// and returns the first failure.
absl::Status RestorePrograms(NetlinkSocket* socket, int index,
                             const v1::LinkSnapshot& snapshot);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_EBPF_PROGRAMS_H_
