#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_VIRTUAL_FUNCTIONS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_VIRTUAL_FUNCTIONS_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/sysfs.h"
#include "inventory/netlink/socket.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// Reads the present values of the settings that `wanted` names, for the virtual
// function at `pci_address`. Nullopt if it is none, or `wanted` is empty.
absl::StatusOr<std::optional<v1::VfState>> ReadVfState(
    NetlinkSocket* socket, const Sysfs& sysfs, const std::string& pci_address,
    const v1::VfSettings& wanted);

// `state` with the values of `wanted`. A spoof check holds a function only to a
// MAC that its parent has set, and only while the parent does not trust it. So
// the check also clears trust and sets the MAC to `mac`, which is in bytes.
v1::VfState WithVfSettings(v1::VfState state, const v1::VfSettings& wanted,
                           absl::string_view mac);

// Writes `state` through the function's parent, so no borrower can undo it.
absl::Status WriteVfState(NetlinkSocket* socket, const v1::VfState& state);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_VIRTUAL_FUNCTIONS_H_
