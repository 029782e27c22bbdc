#include "unprivileged-agent/explain/rolling_update.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/explain/holders.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {
namespace {

constexpr char kRevision[] = "deployment.kubernetes.io/revision";
constexpr char kDaemonRevision[] = "controller-revision-hash";

std::string OwnerUid(const Json& object) {
  return TextAt(ControllerOf(object), "uid");
}

// A percentage of the replicas is rounded down.
bool AllowsNoneUnavailable(const Json& deployment) {
  const Json& limit =
      JsonAt(deployment, "spec.strategy.rollingUpdate.maxUnavailable");
  int64_t percent = 0;
  if (!absl::SimpleAtoi(absl::StripSuffix(TextAt(limit, ""), "%"), &percent))
    return limit == 0;
  return std::min<int64_t>(percent, 100) *
             NumberAt(deployment, "spec.replicas") <
         100;
}

bool Surges(const Json& strategy) {
  const Json& surge = JsonAt(strategy, "rollingUpdate.maxSurge");
  return !surge.is_null() && surge != 0 && surge != "0%";
}

// The uids of the Deployment's earlier ReplicaSets, if the pod is of its
// latest.
std::set<std::string> EarlierSets(const ClusterView& view) {
  const std::string latest =
      TextOfKey(view.workload, "metadata.annotations", kRevision);
  std::set<std::string> earlier;
  for (const Json& set : AllOf(view.replica_sets)) {
    if (OwnerUid(set) == TextAt(view.workload, "metadata.uid") &&
        TextOfKey(set, "metadata.annotations", kRevision) != latest)
      earlier.insert(TextAt(set, "metadata.uid"));
  }
  if (earlier.contains(OwnerUid(view.pod))) earlier.clear();
  return earlier;
}

bool IsEarlierDaemon(const Json& other, const Json& pod) {
  return OwnerUid(other) == OwnerUid(pod) &&
         TextOfKey(other, "metadata.labels", kDaemonRevision) !=
             TextOfKey(pod, "metadata.labels", kDaemonRevision) &&
         TextAt(other, "metadata.creationTimestamp") <=
             TextAt(pod, "metadata.creationTimestamp");
}

}  // namespace

RollingUpdate::RollingUpdate(const ClusterView& view) : view_(view) {
  const Json& spec = JsonAt(view.workload, "spec");
  std::set<std::string> sets;
  if (Surges(JsonAt(spec, "strategy")) &&
      AllowsNoneUnavailable(view.workload) && JsonAt(spec, "paused") != true)
    sets = EarlierSets(view);
  const bool daemon_surges = Surges(JsonAt(spec, "updateStrategy"));
  for (const Json& pod : AllOf(view.pods)) {
    if (!HasEndedOrIsEnding(pod) &&
        (sets.contains(OwnerUid(pod)) ||
         (daemon_surges && IsEarlierDaemon(pod, view.pod))))
      old_pods_.insert(TextAt(pod, "metadata.uid"));
  }
}

bool RollingUpdate::HoldsBack(const Json& claim) const {
  std::set<std::string> users = UsersOf(claim);
  users.erase(TextAt(view_.pod, "metadata.uid"));
  return !users.empty() && std::ranges::includes(old_pods_, users);
}

PodFinding RollingUpdate::Explain(absl::string_view what,
                                  const Holders& holders) const {
  const std::string kind = TextAt(view_.workload, "kind");
  const std::string name = TextAt(view_.workload, "metadata.name");
  return {.cause = "rolling-update",
          .text = absl::StrCat("The rolling update of the ", kind, " ", name,
                               " waits for itself. This pod needs ", what,
                               " that an old pod holds, and the old pod ends "
                               "only when this one is ready."),
          .details = holders.Lines(view_),
          .fix = absl::StrCat(
              "Let an old pod end first: kubectl -n ", view_.name_space(),
              " patch ", absl::AsciiStrToLower(kind), " ", name,
              R"( -p '{"spec":{")",
              kind == "Deployment" ? "strategy" : "updateStrategy",
              R"(":{"rollingUpdate":{"maxSurge":0,"maxUnavailable":1}}}}')")};
}

}  // namespace drawbridge
