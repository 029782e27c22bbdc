#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_CAPACITY_PROBE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_CAPACITY_PROBE_H_

#include <stop_token>

#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/slices/slice_plan.h"

namespace drawbridge {

// Whether the cluster has consumable capacity switched on, by a dry run that
// stores nothing. It waits for an answer, until stopped.
bool HasConsumableCapacity(ApiClient* api, const Pool& pool,
                           const std::stop_token& stop);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_CAPACITY_PROBE_H_
