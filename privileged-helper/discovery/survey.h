// Finds this network namespace's devices. It only reads, and needs no root.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_DISCOVERY_SURVEY_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_DISCOVERY_SURVEY_H_

#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "base/addresses.h"
#include "base/sysfs.h"
#include "proto/device.pb.h"

namespace drawbridge {

struct SurveyOptions {
  v1::Device::Origin origin = v1::Device::NODE;
  // Must have been mounted from the namespace that is surveyed.
  Sysfs sysfs = Sysfs();
  // Links that hold one of these count as uplinks, with or without a route.
  std::vector<IpPrefix> node_addresses;
};

// Every device, sorted by id. Those that must stay say why in `withheld`.
absl::StatusOr<std::vector<v1::Device>> SurveyDevices(
    const SurveyOptions& options);

// The same, from given facts. `uplinks` holds link indexes.
std::vector<v1::Device> DescribeLinks(const std::vector<v1::Link>& links,
                                      std::set<int> uplinks,
                                      const SurveyOptions& options);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_DISCOVERY_SURVEY_H_
