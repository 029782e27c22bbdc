#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_DISCOVERY_LINK_DEVICES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_DISCOVERY_LINK_DEVICES_H_

#include <string>
#include <vector>

#include "base/addresses.h"
#include "base/sysfs.h"
#include "privileged-helper/discovery/survey_facts.h"
#include "proto/device.pb.h"

namespace drawbridge {

inline constexpr char kUplink[] = "the uplink, or part of it";
inline constexpr char kHasUpperLinks[] = "other links rest on it";
inline constexpr char kParentOfFunctions[] =
    "it has virtual functions, whose settings its holder could change";

bool HasActiveFunctions(const Sysfs& sysfs, const v1::Device& device);

bool HoldsOneOf(const v1::Link& link, const std::vector<IpPrefix>& addresses);

// The VLAN link that the host keeps beneath a lease's child.
std::string HostVlanName(const std::string& lease_id);
bool IsHostVlan(const v1::Link& link);

// A device for each link but loopback and those VLAN links. `link_stays` is set
// where it must.
std::vector<v1::Device> DescribeLinks(const SurveyFacts& facts,
                                      const SurveyOptions& options);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_DISCOVERY_LINK_DEVICES_H_
