#include "unprivileged-agent/claims/claim_sharing.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_preparer.h"
#include "unprivileged-agent/claims/node_pods.h"

namespace drawbridge {

ClaimSharing::ClaimSharing(v1::Family family, NodePods* pods,
                           ClaimPreparer* preparer)
    : family_(family),
      pods_(pods),
      preparer_(preparer),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void ClaimSharing::OnGrants(const v1::GrantList& list) {
  absl::MutexLock lock(&mutex_);
  const std::vector<Allocation> before = std::exchange(granted_, {});
  for (const v1::GrantStatus& grant : list.grants()) {
    if (grant.key().family() != family_) continue;
    if (absl::StatusOr<Allocation> allocation = FromGrantNote(grant.note());
        allocation.ok())
      granted_.push_back(*std::move(allocation));
  }
  // An update that changed nothing must not set off another.
  if (!std::ranges::equal(before, granted_, {}, ToGrantNote, ToGrantNote))
    pods_->changes()->Notify();
}

std::vector<ObjectRef> ClaimSharing::ClaimsWithNewPods() const {
  absl::MutexLock lock(&mutex_);
  std::vector<ObjectRef> claims;
  for (const Allocation& allocation : granted_) {
    std::set<std::string> users = pods_->UsersOf(allocation.claim);
    for (const ObjectRef& pod : allocation.pods) users.erase(pod.uid);
    if (!users.empty()) claims.push_back(allocation.claim);
  }
  return claims;
}

void ClaimSharing::Run(const std::stop_token& stop) {
  // A pod that was bound by hand is never reserved, so retries must slow down.
  Backoff backoff(absl::Milliseconds(500), absl::Seconds(30));
  absl::Duration patience = absl::InfiniteDuration();
  for (uint64_t seen = 0; !stop.stop_requested();) {
    if (pods_->changes()->Wait(&seen, patience, stop)) backoff.Reset();
    const std::vector<ObjectRef> claims = ClaimsWithNewPods();
    for (const ObjectRef& claim : claims)
      LogIfError(preparer_->UpdatePods(claim),
                 "add a pod to the claim " + claim.name);

    patience = claims.empty() ? absl::InfiniteDuration() : backoff.Next();
  }
}

}  // namespace drawbridge
