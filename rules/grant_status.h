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

// Whether the grant has lost a device, or failed because of a device and not
// its settings.
inline bool IsUnavailable(const v1::GrantStatus& status) {
  return status.is_unavailable() ||
         (status.state() == v1::GrantStatus::ATTACHED &&
          !status.error().empty());
}

// IsUnavailable for the grant's device number `index` alone.
inline bool IsUnavailable(const v1::GrantStatus& status, int index) {
  return status.state() == v1::GrantStatus::ATTACHED ? IsLost(status, index)
                                                     : status.is_unavailable();
}

// Whether a probe of the link's addresses is about to end. Without a carrier,
// the probe has to wait.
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
