#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_GATE_PROBE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_GATE_PROBE_H_

#include <stop_token>

#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/slices/slice_plan.h"

namespace drawbridge {

// Whether the cluster keeps these `fields` of a device, and so has their
// feature gate on, by a dry run that stores nothing. It waits for an answer,
// until stopped.
bool KeepsDeviceFields(ApiClient* api, const Pool& pool, const Json& fields,
                       const std::stop_token& stop);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_GATE_PROBE_H_
