#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_DEMAND_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_DEMAND_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "unprivileged-agent/cel/device_selector.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/device_map.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// A request of a claim, or one of its alternatives, with the devices that could
// serve it if nobody held them.
struct Demand {
  struct Candidate {
    const MappedDevice* device = nullptr;
    // False if a selector could not be evaluated for it.
    bool is_certain = true;
  };

  // 'request "link" of the claim c'.
  std::string Subject() const;
  // Whether its class and its own selectors could match that device.
  bool MayMatch(const SelectedDevice& device) const;
  bool wants_all() const { return TextAt(spec, "allocationMode") == "All"; }
  size_t count() const { return std::max<int64_t>(1, NumberAt(spec, "count")); }

  const Json* claim = nullptr;
  // REQUEST, or REQUEST/ALTERNATIVE.
  std::string name;
  Json spec;
  std::vector<DeviceSelector> class_terms;
  std::vector<DeviceSelector> own_terms;
  // Only those of nodes where the pod may run.
  std::vector<Candidate> candidates;
  // Why no node has enough candidates, if that is so.
  std::optional<PodFinding> failure;
  // A sentence for each selector that could not be evaluated.
  std::set<std::string> doubts;
};

// The alternatives of one request.
using Request = std::vector<Demand>;

// The requests of `claim`, which must outlive them. The view has its classes.
std::vector<Request> RequestsOf(const Json& claim, const ClusterView& view,
                                const DeviceMap& map);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_DEMAND_H_
