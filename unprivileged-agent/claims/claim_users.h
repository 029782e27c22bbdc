// Which pods use which claims.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_USERS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_USERS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// By the name of each of the pod's ResourceClaims: whether a container names
// it.
std::map<std::string, bool> ClaimsOfPod(const Json& pod);

// The pods that a ResourceClaim is reserved for. A reservation for a PodGroup
// stands for the group's pods on the node that list the claim and have not
// ended, oldest first; or while there are none, for one that is not yet bound.
absl::StatusOr<std::vector<ObjectRef>> FindUsers(ApiClient* api,
                                                 const Json& claim,
                                                 const std::string& node_name);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_USERS_H_
