// A borrower can give any link any name, index and MAC. These functions know a
// link by what a borrower cannot change.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LINK_IDENTITY_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LINK_IDENTITY_H_

#include <string>

#include "absl/strings/string_view.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

// Whether `found`, in a borrower's namespace, is the link `lent`. Both are
// payloads of RTM_NEWLINK, as we see them. `own_id` is our id for our own
// namespace. The far end of a veth is not compared if it `may_have_moved`.
bool IsLentLink(const v1::NetDevice& device, absl::string_view lent,
                absl::string_view found, int own_id, bool may_have_moved);

// Whether `found` is the IPoIB child of the link `parent` that was made with
// `address`. The address starts with a queue pair number, which no borrower can
// change.
bool IsIpoibChild(const v1::Link& found, int parent, absl::string_view address);

// The name under which a link comes home, until it has its own again.
std::string TransitName(const v1::Lease& lease);

// Whether a scanned `device` is the lease's, come home under any name.
bool IsReturnedDevice(const v1::Lease& lease, const v1::NetDevice& device);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LINK_IDENTITY_H_
