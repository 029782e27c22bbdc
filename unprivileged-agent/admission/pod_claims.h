#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_POD_CLAIMS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_POD_CLAIMS_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

struct PodClaim {
  // Of the ResourceClaim, if the pod names one and not a template.
  std::string name;
  // The ResourceClaim, or until there is one, its template. Null if neither
  // exists yet. For extended resources, it has the requests that the scheduler
  // will make.
  Json object;
};

// The pod's claims that may get a device of these drivers. That is any but
// those whose classes all ask for another driver. Fails only if `objects` does.
absl::StatusOr<std::vector<PodClaim>> ClaimsFor(
    const std::set<std::string>& drivers, const Json& pod,
    const std::string& name_space, ObjectSource* objects);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_POD_CLAIMS_H_
