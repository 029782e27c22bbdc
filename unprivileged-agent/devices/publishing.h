#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_PUBLISHING_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_PUBLISHING_H_

#include <string>
#include <vector>

#include "proto/device.pb.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/devices/topology.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// The family's offers for what `list` does not withhold, with their final
// names.
std::vector<Offer> NamedOffers(const DeviceFamily& family,
                               const v1::Inventory& list, DeviceNames* names,
                               const NumaRules& numa = {});

// The entries of spec.devices.
std::vector<Json> SliceDevices(const std::vector<Offer>& offers,
                               const std::string& driver);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_PUBLISHING_H_
