#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_TOPOLOGY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_TOPOLOGY_H_

#include <string>
#include <vector>

#include "base/sysfs.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

// The attributes by which a claim matches devices of different drivers, for the
// PCI function at `address`. What is unknown is left out.
std::vector<Attribute> PciTopology(const Sysfs& sysfs,
                                   const std::string& address);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_TOPOLOGY_H_
