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

// The link in its borrower's namespace; nothing unless it is there.
absl::StatusOr<std::optional<v1::Link>> FindAtBorrower(
    NetlinkSocket* socket, const v1::LeaseRecord& record,
    bool far_end_may_have_moved);

// Whether the record's RDMA device is in our namespace.
absl::StatusOr<bool> IsRdmaDeviceHome(const v1::LeaseRecord& record);

absl::Status SendRdmaDevice(const v1::LeaseRecord& record,
                            const NetNamespace& target);
absl::Status SendLink(NetlinkSocket* socket, int index, const std::string& name,
                      const NetNamespace& target);

// Newer kernels remake an IPoIB link beside its RDMA device. This gives it its
// name there, or if the record lends no link, moves it home.
absl::Status PlaceRemadeLink(const v1::LeaseRecord& record,
                             const NetNamespace& target);

// Does nothing if the device is not there.
absl::Status FetchRdmaDevice(const v1::LeaseRecord& record,
                             const NetNamespace& source);

// Deletes the links that rest on it there, and moves it home under its transit
// name.
absl::Status FetchLink(const v1::LeaseRecord& record, int index,
                       const NetNamespace& source);

// Deletes the links of the socket's namespace that rest on the link `index`.
absl::Status DeleteLinksOn(NetlinkSocket* socket, int index);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_DEVICE_MOVES_H_
