#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_ALLOCATION_FINDINGS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_ALLOCATION_FINDINGS_H_

#include <string>
#include <vector>

#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

struct AllocationReport {
  // Each is enough to keep the scheduler from allocating.
  PodFindings findings;
  // What is known besides: where nothing stands in the way, who holds devices
  // that match, and which selectors could not be evaluated.
  std::vector<std::string> notes;
};

// Why the scheduler cannot allocate `claims`, which are a pod's unallocated
// ones.
AllocationReport ExplainAllocation(const std::vector<const Json*>& claims,
                                   const ClusterView& view);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_ALLOCATION_FINDINGS_H_
