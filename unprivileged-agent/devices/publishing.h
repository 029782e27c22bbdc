#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_PUBLISHING_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_PUBLISHING_H_

#include <vector>

#include "proto/device.pb.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// The entries of spec.devices for the family's share of `list`.
std::vector<Json> DevicesToPublish(const DeviceFamily& family,
                                   const v1::DeviceList& list,
                                   DeviceNames* names);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_PUBLISHING_H_
