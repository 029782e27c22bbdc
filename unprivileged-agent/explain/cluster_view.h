#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_CLUSTER_VIEW_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_CLUSTER_VIEW_H_

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Nothing if the user may not list them.
using VisibleObjects = std::optional<std::vector<Json>>;

// All that an explanation rests on: a pod, and what its user can see around it.
struct ClusterView {
  Json pod;
  // Of every namespace if `has_all_claims`, and otherwise of the pod's.
  VisibleObjects claims;
  bool has_all_claims = false;
  VisibleObjects slices;
  VisibleObjects classes;
  VisibleObjects nodes;
  // These are of the pod's namespace.
  VisibleObjects templates;
  VisibleObjects quotas;
  VisibleObjects pods;
  VisibleObjects replica_sets;
  // The Deployment or DaemonSet that rolls the pod out; null for none.
  Json workload;
  // Those about the pod.
  VisibleObjects events;
  // The resources that the user was refused, by the names that RBAC has.
  std::set<std::string> refused;

  std::string name_space() const { return TextAt(pod, "metadata.namespace"); }

  // The object of that name that is cluster-wide or in the pod's namespace, or
  // nullptr.
  const Json* Find(const VisibleObjects& objects,
                   const std::string& name) const;

  // The pod's claims that exist.
  std::vector<const Json*> PodClaims() const;

  // The pod's latest warning whose reason starts with `reason`; null for none.
  Json LatestWarning(absl::string_view reason) const;
};

// Empty if they are hidden.
const std::vector<Json>& AllOf(const VisibleObjects& objects);

// Only reads. A refusal fails it only if it is about the pod itself.
absl::StatusOr<ClusterView> ReadClusterView(ApiClient* api,
                                            const std::string& name_space,
                                            const std::string& pod_name);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_EXPLAIN_CLUSTER_VIEW_H_
