// Devices that a pod asks for among its containers' resources, with no claim of
// its own.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_EXTENDED_RESOURCES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_EXTENDED_RESOURCES_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Whether a container of the pod's `spec` asks for any.
bool HasExtendedResources(const Json& spec);

// The one claim that the scheduler makes for a pod's extended resources.
struct ExtendedClaim {
  struct Holder {
    // Within the pod's spec, such as "containers[0]".
    std::string container;
    std::string resource;
  };

  // Null if no class serves any of them.
  Json object;
  // By request. An init container that borrows the devices of a later container
  // is not their holder.
  std::map<std::string, Holder> holders;
};

// As the scheduler will make it for a pod's `spec`.
absl::StatusOr<ExtendedClaim> PredictExtendedClaim(const Json& spec,
                                                   ObjectSource* objects);

// As the status of `pod` has it. NotFound if there is none yet.
absl::StatusOr<ExtendedClaim> FindExtendedClaim(const Json& pod,
                                                const std::string& name_space,
                                                ObjectSource* objects);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_EXTENDED_RESOURCES_H_
