// What the message of a link says about it. Each `old` is the payload of an
// RTM_NEWLINK.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_ATTRIBUTES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_ATTRIBUTES_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"

namespace drawbridge {

// The IFLA_LINKINFO with which a link is made or changed to be like `old`.
std::string LinkInfoLike(absl::string_view old);

// The hardware address to give back to a link. IPoIB's starts with a queue pair
// and a subnet, which the kernel chooses and nobody can set.
std::string AddressLike(absl::string_view old, absl::string_view present);

// Restores all but the link's names, flags and token. May leave the link down.
void RestoreAttributes(NetlinkSocket* socket, int index, absl::string_view old,
                       RestoreFailures* failures);

// Restores IPv6's fixed interface identifier. The link's sysctls must allow it.
absl::Status RestoreToken(NetlinkSocket* socket, int index,
                          absl::string_view old);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_ATTRIBUTES_H_
