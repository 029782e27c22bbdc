#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_OFFERED_DEVICE_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_OFFERED_DEVICE_H_

#include <algorithm>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "proto/helper.pb.h"
#include "rules/unavailable_device.h"
namespace drawbridge {

// The device that `wanted` names, if it is on offer in that many shares.
template <typename NetDevicesOrGpus>
absl::StatusOr<typename NetDevicesOrGpus::value_type> FindOffered(
    const NetDevicesOrGpus& devices, const v1::DeviceGrant& wanted,
    bool host_is_away = false) {
  auto device = std::ranges::find(devices, wanted.device_id(),
                                  &NetDevicesOrGpus::value_type::id);
  if (device == devices.end() || !device->withheld().empty())
    return AbsentDeviceError(host_is_away, wanted.device_id());
  if (wanted.share() > device->shares() ||
      (wanted.share() == 0 && device->shares() > 0))
    return absl::FailedPreconditionError(
        absl::StrCat("this node now offers ", Quoted(device->id()), " in ",
                     device->shares(), " shares"));
  return *device;
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_OFFERED_DEVICE_H_
