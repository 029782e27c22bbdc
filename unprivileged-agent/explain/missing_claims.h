#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_MISSING_CLAIMS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_MISSING_CLAIMS_H_

#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/finding.h"

namespace drawbridge {

// Why some of the pod's claims do not exist, or are about to go: a wrong name,
// a missing template, or a ResourceQuota.
PodFindings ExplainMissingClaims(const ClusterView& view);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_MISSING_CLAIMS_H_
