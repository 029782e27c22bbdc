#include "unprivileged-agent/admission/waiting_pods.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "unprivileged-agent/admission/cluster_objects.h"
#include "unprivileged-agent/admission/pod_claims.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/node_affinity.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {

bool WaitsForDevices(const Json& pod) {
  // The scheduler looks at claims only on a node that has passed its other
  // filters.
  return absl::StrContains(
             TextAt(ConditionOf(JsonAt(pod, "status"), "PodScheduled"),
                    "message"),
             "cannot allocate all claims") &&
         !HasEndedOrIsEnding(pod);
}

bool SchedulerBlamesClaims(const Json& pod) {
  const std::string message = absl::AsciiStrToLower(
      TextAt(ConditionOf(JsonAt(pod, "status"), "PodScheduled"), "message"));
  return std::ranges::any_of(
      std::array{"cannot allocate all claims", "resourceclaim",
                 "resource claim", "dynamicresources", "device class"},
      [&](const char* part) { return absl::StrContains(message, part); });
}

absl::StatusOr<std::vector<Json>> OpenRequests(ApiClient* api, const Json& pod,
                                               const std::string& driver,
                                               const std::string& node_name) {
  std::vector<Json> requests;
  ASSIGN_OR_RETURN(const Json node,
                   api->Get("/api/v1/nodes/" + UrlEscape(node_name)));
  if (!MayRunOn(pod, node)) return requests;
  ClusterObjects objects(api);
  ASSIGN_OR_RETURN(
      const std::vector<PodClaim> claims,
      ClaimsFor({driver}, pod, TextAt(pod, "metadata.namespace"), &objects));
  for (const PodClaim& claim : claims) {
    if (!JsonAt(claim.object, "status.allocation").is_null()) continue;
    for (const Json& request : ListAt(claim.object, "spec.devices.requests"))
      requests.push_back(request);
  }
  return requests;
}

}  // namespace drawbridge
