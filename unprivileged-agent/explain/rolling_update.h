#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_ROLLING_UPDATE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_ROLLING_UPDATE_H_

#include <set>
#include <string>

#include "absl/strings/string_view.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/explain/holders.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// The update of a Deployment or DaemonSet that ends no old pod until a new one
// is ready, if the view's pod is such a new one.
class RollingUpdate {
 public:
  explicit RollingUpdate(const ClusterView& view);

  // Whether `claim` has users besides the view's pod, and all are those old
  // pods.
  bool HoldsBack(const Json& claim) const;

  // `what` is the thing that an old pod has, such as "a device".
  PodFinding Explain(absl::string_view what, const Holders& holders) const;

 private:
  const ClusterView& view_;
  // Their uids.
  std::set<std::string> old_pods_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_ROLLING_UPDATE_H_
