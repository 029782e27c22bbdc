#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_NODE_FINDINGS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_NODE_FINDINGS_H_

#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// What the node says against the pod's allocated claims: why their devices are
// not in the pod, are faulty there, or cannot go back.
PodFindings ExplainNodeFailures(const ClusterView& view);

// The `state.waiting` of the pod's first container that has a reason of its own
// to wait, or else of any that waits; null for none.
Json WaitingStateOf(const Json& pod);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_NODE_FINDINGS_H_
