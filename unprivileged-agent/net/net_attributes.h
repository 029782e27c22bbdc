#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_NET_ATTRIBUTES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_NET_ATTRIBUTES_H_

#include <string>
#include <vector>

#include "base/sysfs.h"
#include "proto/device.pb.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

// DraNet's scheme: "pci-0000-8a-00-0"; else the link's name, or "net-" and its
// base32 if that is no DNS label.
std::string NetDeviceName(const v1::Device& device);

std::vector<Attribute> NetAttributes(const v1::Device& device,
                                     const Sysfs& sysfs);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_NET_ATTRIBUTES_H_
