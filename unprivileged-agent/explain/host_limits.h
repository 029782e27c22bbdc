// What a rootless node's host keeps out of its slices, as the agent's
// annotations on them say.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_HOST_LIMITS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_HOST_LIMITS_H_

#include <set>
#include <span>
#include <string>

#include "absl/strings/string_view.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/demand.h"
#include "unprivileged-agent/explain/device_map.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/explain/holders.h"

namespace drawbridge {

// The nodes whose host helper is down.
std::set<std::string> NodesWithoutHostHelper(const DeviceMap& map);

// `consequence` completes "The host helper of node1 is down, so".
PodFinding HostHelperDown(const std::set<std::string>& nodes,
                          absl::string_view consequence);

struct HostLimits {
  // A host helper that is down, and each quota.
  PodFindings findings;
  // The claims that use up those quotas.
  Holders quota_holders;
};

// Of the nodes where the pod may run, and only as far as they withhold devices
// that may match one of `requests`.
HostLimits FindHostLimits(std::span<const Request> requests,
                          const ClusterView& view, const DeviceMap& map);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_HOST_LIMITS_H_
