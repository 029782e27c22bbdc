#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_VALIDATOR_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_VALIDATOR_H_

#include "absl/status/statusor.h"
#include "unprivileged-agent/cli/doctor_report.h"
#include "unprivileged-agent/kube/api_config.h"

namespace drawbridge {

// Whether a container that names no claim waits while the helper is down: the
// runtime's validator must be on, and the webhook must annotate the pods.
Diagnosis CheckRequiredPlugins(const Patient& patient,
                               const absl::StatusOr<ApiConfig>& server);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_VALIDATOR_H_
