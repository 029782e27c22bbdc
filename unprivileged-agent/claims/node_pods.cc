#include "unprivileged-agent/claims/node_pods.h"

#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_users.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {

NodePods::Pod NodePods::Summarize(const Json& pod) {
  return {.name_space = TextAt(pod, "metadata.namespace"),
          .is_ending = HasEndedOrIsEnding(pod),
          .has_ended = HasEnded(pod),
          .in_user_namespace = JsonAt(pod, "spec.hostUsers") == false,
          .claims = ClaimsOfPod(pod)};
}

void NodePods::Note(const Json& pod) {
  Pod summary = Summarize(pod);
  if (summary.claims.empty()) return;
  const bool has_ended = summary.has_ended;
  if (by_uid_.insert_or_assign(TextAt(pod, "metadata.uid"), std::move(summary))
          .second ||
      has_ended)
    changes_.Notify();
}

void NodePods::Follow(const std::stop_token& stop) {
  client_->Follow(
      {"/api/v1/pods", "spec.nodeName=" + node_name_},
      [this](const ObjectList& list) {
        absl::MutexLock lock(&mutex_);
        by_uid_.clear();
        for (const Json& pod : list.items) Note(pod);
        is_listed_ = true;
        changes_.Notify();
      },
      [this](const std::string& type, const Json& pod) {
        absl::MutexLock lock(&mutex_);
        if (type == "DELETED") {
          if (by_uid_.erase(TextAt(pod, "metadata.uid")) > 0) changes_.Notify();
        } else {
          Note(pod);
        }
      },
      stop);
}

absl::StatusOr<NodePods::Use> NodePods::UseOf(
    const ObjectRef& pod, const std::string& claim_name) const {
  auto use_of = [&](const Pod& summary) {
    return Use{.is_unnamed = summary.claims.contains(claim_name) &&
                             !summary.claims.at(claim_name),
               .in_user_namespace = summary.in_user_namespace};
  };
  {
    absl::MutexLock lock(&mutex_);
    if (auto known = by_uid_.find(pod.uid); known != by_uid_.end())
      return use_of(known->second);
  }
  const absl::StatusOr<Json> object = client_->Get(PodPath(pod));
  if (absl::IsNotFound(object.status())) return Use();
  RETURN_IF_ERROR(object.status());
  return TextAt(*object, "metadata.uid") == pod.uid ? use_of(Summarize(*object))
                                                    : Use();
}

std::set<std::string> NodePods::UsersOf(const ObjectRef& claim) const {
  absl::MutexLock lock(&mutex_);
  std::set<std::string> uids;
  for (const auto& [uid, pod] : by_uid_) {
    if (!pod.is_ending && pod.name_space == claim.name_space &&
        pod.claims.contains(claim.name))
      uids.insert(uid);
  }
  return uids;
}

bool NodePods::IsAlive(const std::string& pod_uid) const {
  absl::MutexLock lock(&mutex_);
  return by_uid_.contains(pod_uid) && !by_uid_.at(pod_uid).has_ended;
}

std::optional<std::multimap<std::string, ObjectRef>> NodePods::Claims() const {
  absl::MutexLock lock(&mutex_);
  if (!is_listed_) return std::nullopt;
  std::multimap<std::string, ObjectRef> claims;
  for (const auto& [uid, pod] : by_uid_) {
    for (const auto& [name, is_named] : pod.claims) {
      if (!pod.has_ended) claims.emplace(uid, ObjectRef{pod.name_space, name});
    }
  }
  return claims;
}

}  // namespace drawbridge
