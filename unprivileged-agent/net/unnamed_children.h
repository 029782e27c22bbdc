#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_UNNAMED_CHILDREN_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_UNNAMED_CHILDREN_H_

#include <vector>

#include "absl/status/status.h"
#include "proto/device.pb.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

// Removes the offers of children that a claim holds under their parent's name,
// as release 0.1.0 gave them out with consumable capacity. The scheduler counts
// by name, and would give them out again.
absl::Status WithholdUnnamedChildren(const v1::NetDeviceList& list,
                                     const DeviceNames& names,
                                     const HelperClient& helper,
                                     std::vector<Offer>* offers);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_UNNAMED_CHILDREN_H_
