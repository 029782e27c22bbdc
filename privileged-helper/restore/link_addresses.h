#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_ADDRESSES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_ADDRESSES_H_

#include "absl/status/status.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"
#include "proto/device.pb.h"

namespace drawbridge {

absl::Status SnapshotAddresses(NetlinkSocket* socket, int index,
                               v1::LinkSnapshot* snapshot);

enum class AddressPass {
  // Link-scope addresses are added before the link is up, or the kernel makes
  // its own and probes it.
  kLinkScope,
  // An IPv6 address skips its probe, and so is usable at once, as it was
  // before.
  kUsable,
  // Takes the "nodad" mark off again, and removes a link-local address that the
  // kernel has made in place of the link's own.
  kFinal
};

// Lifetimes lose the time that has passed.
void RestoreAddresses(NetlinkSocket* socket, int index,
                      const v1::LinkSnapshot& snapshot, AddressPass pass,
                      Failures* failures);

// For use before a rename, which would rewrite the addresses' labels.
absl::Status RemoveIpv4Addresses(NetlinkSocket* socket, int index);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_ADDRESSES_H_
