#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_EXPLAIN_POD_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_EXPLAIN_POD_H_

#include <string>
#include <vector>

#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/finding.h"

namespace drawbridge {

struct Explanation {
  // "pending" before the pod has a node, then "starting", "running", "ending"
  // and "ended".
  std::string state;
  // One sentence.
  std::string summary;
  // Empty for a pod that does not wait.
  PodFindings findings;
  // Sentences that qualify the findings.
  std::vector<std::string> notes;
};

// A finding is proved by the view, or quotes whoever said it. Where neither can
// be had, its cause is "unknown".
Explanation ExplainPod(const ClusterView& view);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_EXPLAIN_POD_H_
