#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_NET_ATTRIBUTES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_NET_ATTRIBUTES_H_

#include <string>
#include <vector>

#include "base/sysfs.h"
#include "proto/device.pb.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/devices/pci.h"

namespace drawbridge {

// DraNet's scheme: "pci-0000-8a-00-0"; else the kernel's name, or "net-" or
// "rdma-" and its base32 if that is no DNS label.
std::string NetDeviceName(const v1::NetDevice& device);

// Only of the parts that a pod can have.
std::vector<Attribute> NetAttributes(const v1::NetDevice& device,
                                     const Sysfs& sysfs,
                                     const PciNames& pci_names);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_NET_ATTRIBUTES_H_
