// A link's alternative names share one space with the names of all links, its
// own included. udev adds them whenever a link arrives or is renamed.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_NAMES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_NAMES_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "inventory/netlink/socket.h"

namespace drawbridge {

// From the payload of an RTM_NEWLINK.
std::vector<std::string> AlternativeNames(absl::string_view link);

// Gives the link these alternative names, in this order, and no others.
absl::Status SetAlternativeNames(NetlinkSocket* socket, int index,
                                 const std::vector<std::string>& wanted);

// Unless the link has `name` already, drops its alternative names and renames
// it, which may take it down. AlreadyExists if another link has the name.
absl::Status RenameLink(NetlinkSocket* socket, int index,
                        const std::string& name);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_NAMES_H_
