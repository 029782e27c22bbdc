#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIMS_IN_USE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIMS_IN_USE_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "unprivileged-agent/kube/api_client.h"

namespace drawbridge {

// FailedPrecondition, naming the claims, while pods hold any of Drawbridge's
// devices. `drivers` are its driver names.
absl::Status CheckUnused(ApiClient* api,
                         const std::vector<std::string>& drivers);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIMS_IN_USE_H_
