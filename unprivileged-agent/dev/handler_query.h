#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_HANDLER_QUERY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_HANDLER_QUERY_H_

#include <string>

#include "absl/status/statusor.h"
#include "proto/akri.pb.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/kube/api_client.h"

namespace drawbridge {

// What to ask an external handler: the details, and the discovery properties,
// with those that refer to a ConfigMap or a Secret of `name_space` looked up.
absl::StatusOr<v0::Query> MakeHandlerQuery(const Configuration& configuration,
                                           ApiClient* api,
                                           const std::string& name_space);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_HANDLER_QUERY_H_
