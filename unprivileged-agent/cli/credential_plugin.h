#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CREDENTIAL_PLUGIN_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CREDENTIAL_PLUGIN_H_

#include "absl/status/statusor.h"
#include "unprivileged-agent/kube/api_config.h"

namespace drawbridge {

// `config` with the credentials that its plugin prints, if it has one. The
// plugin runs once, with our terminal, since a command ends sooner than they
// do.
absl::StatusOr<ApiConfig> RunCredentialPlugin(ApiConfig config);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CREDENTIAL_PLUGIN_H_
