// Whether a node could serve all of a pod's requests at once. "No" is a proof.
// "Yes" is not: the test leaves out distinctAttribute, shared counters,
// DeviceTaintRules and the rounding of capacities, and says yes when it has
// searched for too long.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_FIT_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_FIT_H_

#include <cstddef>
#include <functional>
#include <set>
#include <span>

#include "unprivileged-agent/explain/demand.h"
#include "unprivileged-agent/explain/device_map.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

struct FitOptions {
  // Says which claims keep their devices. The others count as ended.
  std::function<bool(const Json& claim)> keeps = [](const Json&) {
    return true;
  };
  bool has_constraints = true;
};

// The indexes of the nodes where the pod may run, and `requests` may fit.
std::set<size_t> NodesThatFit(std::span<const Request> requests,
                              const DeviceMap& map,
                              const FitOptions& options = {});

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_FIT_H_
