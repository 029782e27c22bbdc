#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_CLAIM_RULES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_CLAIM_RULES_H_

#include "absl/status/statusor.h"
#include "unprivileged-agent/admission/cpu_rules.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Checks the CPU requests of a ResourceClaim or a ResourceClaimTemplate, and
// returns their sizes: for an allocated claim, those of its allocation. Fails
// only if `objects` does.
absl::StatusOr<CpuRequests> CheckClaim(const Json& claim, const CpuRules& rules,
                                       ObjectSource* objects, Verdict* verdict);

// Checks what a DeviceClass says to the CPU driver.
void CheckCpuClass(const Json& device_class, const CpuRules& rules,
                   Verdict* verdict);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_CLAIM_RULES_H_
