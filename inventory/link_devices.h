#ifndef DRAWBRIDGE_INVENTORY_LINK_DEVICES_H_
#define DRAWBRIDGE_INVENTORY_LINK_DEVICES_H_

#include <vector>

#include "base/addresses.h"
#include "inventory/scan_facts.h"
#include "proto/device.pb.h"

namespace drawbridge {

void MarkAsUplink(v1::NetDevice* device);

bool HoldsOneOf(const v1::Link& link, const std::vector<IpPrefix>& addresses);

// A device for each link, except loopback and the VLAN links of IsHostVlan.
// Sets `why_link_cannot_move` for a link that must stay.
std::vector<v1::NetDevice> DescribeLinks(const ScanFacts& facts,
                                         const ScanOptions& options);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_LINK_DEVICES_H_
