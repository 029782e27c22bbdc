#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_POD_RULES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_POD_RULES_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "unprivileged-agent/admission/cpu_rules.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/admission/pod_cpus.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Checks that the scheduler counts a pod's claimed CPUs, and counts them once.
// Fails only if `objects` does.
absl::Status CheckPod(const Json& object, const PodPlace& place,
                      const CpuRules& rules, ObjectSource* objects,
                      Verdict* verdict);

// A JSON patch that gives each holder without a CPU request the one that its
// claims call for, where that is certain.
absl::StatusOr<Json> FillInRequests(const Json& pod,
                                    const std::string& name_space,
                                    const CpuRules& rules,
                                    ObjectSource* objects);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_POD_RULES_H_
