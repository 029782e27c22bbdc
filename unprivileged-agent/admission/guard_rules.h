#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_GUARD_RULES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_GUARD_RULES_H_

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// What a new pod with claims needs so that no container of it runs without its
// devices.
struct PodGuard {
  // A JSON patch, which adds annotations.
  Json patch = Json::array();
  // Why the pod is not to be made just now; empty if it is.
  std::string refusal;
};

// Fails only if `objects` does.
absl::StatusOr<PodGuard> GuardPod(const Json& pod,
                                  const std::string& name_space,
                                  const std::set<std::string>& drivers,
                                  ObjectSource* objects);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_GUARD_RULES_H_
