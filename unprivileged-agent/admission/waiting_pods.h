// What the pods that the scheduler cannot place are waiting for.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_WAITING_PODS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_WAITING_PODS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Whether the scheduler has found a node for an unbound pod, but for its
// claims.
bool WaitsForDevices(const Json& pod);

// The same, or the scheduler has any other complaint about a claim or its
// class.
bool SchedulerBlamesClaims(const Json& pod);

// The requests of the pod's claims that may get one of `driver`'s devices, and
// are not allocated yet. None if the pod is for other nodes.
absl::StatusOr<std::vector<Json>> OpenRequests(ApiClient* api, const Json& pod,
                                               const std::string& driver,
                                               const std::string& node_name);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_WAITING_PODS_H_
