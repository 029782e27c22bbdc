#include "unprivileged-agent/claims/grant_updater.h"

#include <cstdint>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_preparer.h"
#include "unprivileged-agent/claims/node_pods.h"

namespace drawbridge {

GrantUpdater::GrantUpdater(v1::Family family, NodePods* pods,
                           ClaimPreparer* preparer)
    : family_(family), pods_(pods), preparer_(preparer) {}

void GrantUpdater::OnGrants(const v1::GrantList& list) {
  absl::MutexLock lock(&mutex_);
  granted_.clear();
  const std::string before = std::exchange(fingerprint_, "");
  for (const v1::GrantStatus& grant : list.grants()) {
    if (grant.key().family() != family_) continue;
    absl::StrAppend(&fingerprint_, grant.note(), grant.address_in_use());
    if (absl::StatusOr<Allocation> allocation = FromGrantNote(grant.note());
        allocation.ok())
      granted_[grant.key().claim_uid()] = {*std::move(allocation),
                                           grant.address_in_use()};
  }
  if (!granted_.empty() && !thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  // An update that changed nothing must not set off another.
  if (before != fingerprint_) pods_->changes()->Notify();
}

std::vector<std::string> GrantUpdater::OutdatedClaims() const {
  absl::MutexLock lock(&mutex_);
  std::vector<std::string> uids;
  for (const auto& [uid, granted] : granted_) {
    std::set<std::string> users = pods_->UsersOf(granted.allocation.claim);
    const bool wants_address =
        !users.empty() && !granted.address_in_use.empty();
    for (const ObjectRef& pod : granted.allocation.pods) users.erase(pod.uid);
    if (!users.empty() || wants_address) uids.push_back(uid);
  }
  return uids;
}

void GrantUpdater::Update(const std::string& claim_uid) const {
  ObjectRef claim;
  {
    absl::MutexLock lock(&mutex_);
    if (!granted_.contains(claim_uid)) return;
    claim = granted_.at(claim_uid).allocation.claim;
  }
  LogIfError(preparer_->Update(claim),
             "update the grant of the claim " + claim.name);
}

void GrantUpdater::Run(const std::stop_token& stop) {
  // A pod that was bound by hand is never reserved, so retries must slow down.
  Backoff backoff(absl::Milliseconds(500), absl::Seconds(30));
  absl::Duration patience = absl::InfiniteDuration();
  for (uint64_t seen = 0; !stop.stop_requested();) {
    if (pods_->changes()->Wait(&seen, patience, stop)) backoff.Reset();
    const std::vector<std::string> uids = OutdatedClaims();
    for (const std::string& uid : uids) workers_.Request(uid).IgnoreError();
    patience = uids.empty() ? absl::InfiniteDuration() : backoff.Next();
  }
}

}  // namespace drawbridge
