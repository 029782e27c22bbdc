#ifndef DRAWBRIDGE_BASE_ABSENT_DEVICE_H_
#define DRAWBRIDGE_BASE_ABSENT_DEVICE_H_

#include <algorithm>
#include <string>

#include "absl/status/status.h"
#include "base/text.h"
#include "proto/device.pb.h"

namespace drawbridge {

// While the host helper is not running, the helper lists a withheld device of
// this id. Any of the host's devices may then be missing for no other reason.
inline constexpr char kAbsentHostId[] = "absent-host-helper";

// The failure of a claim whose device `id` is not among those that are offered.
template <typename Devices>
absl::Status AbsentDeviceError(const Devices& devices, const std::string& id) {
  if (std::ranges::count(devices, kAbsentHostId, &v1::Device::id) > 0)
    return absl::UnavailableError(
        "the host helper is not running, so nobody can tell where " +
        Quoted(id) + " is");
  return absl::NotFoundError(Quoted(id) + " is not on offer on this node");
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_ABSENT_DEVICE_H_
