// The checks of the API server.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_CLUSTER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_CLUSTER_H_

#include <string>

#include "absl/status/statusor.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/cli/doctor_report.h"
#include "unprivileged-agent/kube/api_config.h"

namespace drawbridge {

// `server` is NotFound if the user has named none.
Diagnosis CheckKubernetes(const absl::StatusOr<ApiConfig>& server);
Diagnosis CheckFeatureGates(const absl::StatusOr<ApiConfig>& server,
                            const v1::NodeConfig& config);

Diagnosis CheckNodeAddresses(const absl::StatusOr<ApiConfig>& server,
                             const std::string& node_name);
Diagnosis CheckInstallation(const absl::StatusOr<ApiConfig>& server,
                            const std::string& name_space);

// The text of the node configuration that is installed in `name_space`.
absl::StatusOr<std::string> InstalledNodeConfig(const ApiConfig& server,
                                                const std::string& name_space);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_CLUSTER_H_
