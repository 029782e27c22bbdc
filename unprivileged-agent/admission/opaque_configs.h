#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_OPAQUE_CONFIGS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_OPAQUE_CONFIGS_H_

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Checks each opaque configuration for one of `families` in a ResourceClaim, a
// ResourceClaimTemplate or a DeviceClass. Any other object passes.
absl::Status CheckOpaqueConfigs(
    const Json& object,
    const std::vector<std::unique_ptr<DeviceFamily>>& families);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_OPAQUE_CONFIGS_H_
