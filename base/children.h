// The kinds of child link, and who may have which.

#ifndef DRAWBRIDGE_BASE_CHILDREN_H_
#define DRAWBRIDGE_BASE_CHILDREN_H_

#include <cstdint>
#include <set>
#include <string>

#include "base/problems.h"
#include "proto/device.pb.h"

namespace drawbridge {

inline constexpr char kMacvlan[] = "macvlan";
inline constexpr char kIpvlan[] = "ipvlan";
inline constexpr char kVlan[] = "vlan";
inline constexpr char kIpoib[] = "ipoib";

using VlanRanges = google::protobuf::RepeatedPtrField<std::string>;

// The ids in ranges that have been checked.
std::set<int> VlanIdsIn(const VlanRanges& ranges);

void CheckChildType(const std::string& type, const std::string& path,
                    Problems* problems);
void CheckVlanIds(const VlanRanges& ranges, const std::string& path,
                  Problems* problems);
void CheckPKey(uint32_t p_key, const std::string& path, Problems* problems);

bool TermsAllow(const v1::ChildTerms& terms, const v1::Child& child);

// The child that stands for share `number` of a device that has children.
v1::Child ChildOf(const v1::Device& device, uint32_t number);

// Why the device cannot have children of that type; empty if it can.
std::string WhyNoChildren(const v1::Device& device, const std::string& type);

// "macvlan child 3" or "VLAN 100", for messages.
std::string DescribeChild(const v1::Child& child);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_CHILDREN_H_
