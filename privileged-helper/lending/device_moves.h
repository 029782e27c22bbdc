// The kernel's steps in a lease of a whole device. None of them keeps a record.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_MOVES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_MOVES_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// The lent link in its borrower's namespace; nullopt if it is not there.
absl::StatusOr<std::optional<v1::Link>> FindAtBorrower(
    NetlinkSocket* socket, const v1::LeaseRecord& record,
    bool far_end_may_have_moved);

// Whether the record's RDMA device is in our namespace.
absl::StatusOr<bool> IsRdmaDeviceHome(const v1::LeaseRecord& record);

absl::Status SendRdmaDevice(const v1::LeaseRecord& record,
                            const NetNamespace& target);
absl::Status SendLink(NetlinkSocket* socket, int index, const std::string& name,
                      const NetNamespace& target);

// Newer kernels remake an IPoIB link in its RDMA device's namespace. Renames
// that link there, or moves it home if the record lends no link.
absl::Status PlaceRemadeLink(const v1::LeaseRecord& record,
                             const NetNamespace& target);

// Moves the RDMA device home. Does nothing if it is not in `source`.
absl::Status FetchRdmaDevice(const v1::LeaseRecord& record,
                             const NetNamespace& source);

// Deletes the links in `source` that rest on the link `index`, and moves that
// link home under its transit name.
absl::Status FetchLink(const v1::LeaseRecord& record, int index,
                       const NetNamespace& source);

// Deletes the links of the socket's namespace that rest on the link `index`.
absl::Status DeleteLinksOn(NetlinkSocket* socket, int index);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_MOVES_H_
