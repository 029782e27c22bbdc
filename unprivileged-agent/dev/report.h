// The DiscoveryReport: what one node's agent tells the controller.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_REPORT_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_REPORT_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/dev/finding.h"
#include "unprivileged-agent/dev/instance.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Changes with every edit of a configuration, and when it is made anew.
std::string VersionOf(const Json& configuration);

Json ReportedOutcome(const Json& configuration, const Finding& finding);

// `outcomes` are by the configuration's name.
Json ReportSpec(const Json& node, const Json& outcomes,
                const std::vector<Instance>& instances);

// Copies the devices of a configuration whose handler has yet to answer from
// the `stored` report, so that a restart costs them no broker.
void KeepReported(const std::string& configuration, const Json& stored,
                  Json* spec);

// A device of the cluster. Its grant has only its capacity.
struct ClusterDevice {
  Instance instance;
  // The label kubernetes.io/hostname of each node that sees it.
  std::set<std::string> hosts;
};

// By uid, the devices that `reports` have of the valid `configurations`, which
// are oldest first.
std::map<std::string, ClusterDevice> ClusterDevices(
    const std::vector<Configuration>& configurations,
    const std::vector<Json>& reports);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_REPORT_H_
