#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_RECONCILER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_RECONCILER_H_

#include <stop_token>
#include <string>

#include "unprivileged-agent/controller/leadership.h"
#include "unprivileged-agent/kube/api_client.h"

namespace drawbridge {

// Until stopped, keeps each DiscoveryConfiguration's class and status, the
// slices of shared devices, and each BrokerTemplate's workloads and status.
void RunReconciler(ApiClient* api, Leadership* leadership,
                   const std::string& driver, const std::stop_token& stop);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_RECONCILER_H_
