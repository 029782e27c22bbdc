#ifndef DRAWBRIDGE_RULES_GRANT_STATUS_H_
#define DRAWBRIDGE_RULES_GRANT_STATUS_H_

#include <algorithm>
#include <cstddef>

#include "proto/helper.pb.h"

namespace drawbridge {

// With less than this to lock, a pod that has an RDMA device is warned: MPI
// libraries register buffers of tens of megabytes from their first message.
inline constexpr size_t kEnoughMemlock = size_t{256} << 20;

// Whether the pod has lost the device number `index` of an attached grant. A
// fault that names no device is every device's.
inline bool IsLost(const v1::GrantStatus& status, int index) {
  return !status.error().empty() &&
         (status.attachments(index).missing() ||
          std::ranges::none_of(status.attachments(), &v1::Attachment::missing));
}

// Whether the grant has lost a device, or could not have one for the device's
// own sake.
inline bool IsUnavailable(const v1::GrantStatus& status) {
  return status.is_unavailable() ||
         (status.state() == v1::GrantStatus::ATTACHED &&
          !status.error().empty());
}

// Likewise for its device number `index`.
inline bool IsUnavailable(const v1::GrantStatus& status, int index) {
  return status.state() == v1::GrantStatus::ATTACHED ? IsLost(status, index)
                                                     : status.is_unavailable();
}

// Whether the verdict on a link's addresses is a moment away. Without a
// carrier, it is not.
inline bool IsBeingProbed(const v1::Attachment& attachment) {
  return attachment.awaits_probe() && !attachment.link().no_carrier();
}

inline bool HasLinkBeingProbed(const v1::GrantStatus& status) {
  return status.state() == v1::GrantStatus::ATTACHED &&
         status.error().empty() &&
         std::ranges::any_of(status.attachments(), IsBeingProbed);
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_GRANT_STATUS_H_
