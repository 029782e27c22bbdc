// What the cluster should have for its DiscoveryConfigurations. No I/O.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_DISCOVERY_PLAN_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_DISCOVERY_PLAN_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "unprivileged-agent/dev/report.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

Json ClassOfConfiguration(const Json& configuration, const std::string& driver);

// The one slice of a device that several nodes see. Claims hold it by name, so
// that does not depend on a configuration.
Json SharedSlice(const ClusterDevice& device, const std::string& driver);

// `fault` is what is wrong with the configuration itself, if anything.
Json ConfigurationStatus(const Json& configuration, const absl::Status& fault,
                         const std::vector<Json>& reports,
                         const std::map<std::string, ClusterDevice>& devices);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_DISCOVERY_PLAN_H_
