#ifndef DRAWBRIDGE_BASE_GRANT_STATUS_H_
#define DRAWBRIDGE_BASE_GRANT_STATUS_H_

#include <algorithm>

#include "proto/helper.pb.h"

namespace drawbridge {

// Whether the pod has lost the device number `index` of an attached grant. A
// fault that names no device is every device's.
inline bool IsLost(const v1::GrantStatus& status, int index) {
  return !status.error().empty() &&
         (status.attachments(index).missing() ||
          std::ranges::none_of(status.attachments(), &v1::Attachment::missing));
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_GRANT_STATUS_H_
