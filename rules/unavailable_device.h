#ifndef DRAWBRIDGE_RULES_UNAVAILABLE_DEVICE_H_
#define DRAWBRIDGE_RULES_UNAVAILABLE_DEVICE_H_

#include <string>

#include "absl/status/status.h"
#include "base/text.h"

namespace drawbridge {

// Which failures are the device's, so that its pod may be moved on to another.
// The rest are about the claim's settings, or are transient.

// For a failure to attach a granted device.
inline bool MeansUnavailable(const absl::Status& failure) {
  return absl::IsNotFound(failure) || absl::IsResourceExhausted(failure) ||
         absl::IsPermissionDenied(failure);
}

// For the helper's refusal of a grant. The device can also have changed, or be
// in another grant.
inline bool RefusalMeansUnavailable(const absl::Status& refusal) {
  return MeansUnavailable(refusal) || absl::IsFailedPrecondition(refusal) ||
         absl::IsAborted(refusal);
}

// The failure of a claim whose device `id` is not on offer.
inline absl::Status AbsentDeviceError(bool host_is_away,
                                      const std::string& id) {
  if (host_is_away)
    return absl::UnavailableError(
        "the host helper is not running, so nobody can tell where " +
        Quoted(id) + " is");
  return absl::NotFoundError(Quoted(id) + " is not on offer on this node");
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_UNAVAILABLE_DEVICE_H_
