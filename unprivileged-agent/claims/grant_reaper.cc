#include "unprivileged-agent/claims/grant_reaper.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "glog/logging.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_users.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {
namespace {

constexpr absl::Duration kGrace = absl::Seconds(5);
// Without the runtime's word, a pod that was deleted by force may still be
// ending.
constexpr absl::Duration kBlindGrace = absl::Minutes(2);
// The kubelet looks for what it has left prepared once a minute.
constexpr absl::Duration kKubeletsMemory = absl::Minutes(3);

}  // namespace

absl::StatusOr<bool> IsStillWanted(ApiClient* api, const Allocation& granted,
                                   const std::string& node_name) {
  ASSIGN_OR_RETURN(const Json claim, FindClaim(api, granted.claim));
  if (claim.is_null() || !IsStillAllocated(granted, claim)) return false;
  ASSIGN_OR_RETURN(const std::vector<ObjectRef> users,
                   FindUsers(api, claim, node_name));
  for (const ObjectRef& consumer : users) {
    const absl::StatusOr<Json> pod = api->Get(PodPath(consumer));
    if (absl::IsNotFound(pod.status())) continue;
    RETURN_IF_ERROR(pod.status());
    const std::string node = TextAt(*pod, "spec.nodeName");
    if (TextAt(*pod, "metadata.uid") == consumer.uid && !HasEnded(*pod) &&
        (node.empty() || node == node_name))
      return true;
  }
  return false;
}

GrantReaper::GrantReaper(Parts parts, std::string node_name)
    : parts_(std::move(parts)),
      node_name_(std::move(node_name)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void GrantReaper::OnGrants(const v1::GrantList& list) {
  absl::MutexLock lock(&mutex_);
  const size_t before = unused_.size();
  unused_.clear();
  for (const v1::GrantStatus& grant : list.grants()) {
    if (grant.in_use()) continue;
    if (absl::StatusOr<Allocation> allocation = FromGrantNote(grant.note());
        allocation.ok())
      unused_.push_back({grant.key(), grant.note(), *std::move(allocation),
                         grant.has_in_use() ? kGrace : kBlindGrace});
  }
  if (before == 0 && !unused_.empty()) changes_.Notify();
}

absl::Status GrantReaper::Reap(const Unused& grant) {
  const auto lock = parts_.locks->TryLock(LockName(grant.key));
  if (!lock) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool is_wanted,
                   IsStillWanted(parts_.api, grant.allocation, node_name_));
  if (is_wanted) return absl::OkStatus();
  // What we have heard of the grant can be old.
  ASSIGN_OR_RETURN(const v1::GrantList list, parts_.helper->ListGrants());
  if (std::ranges::none_of(list.grants(), [&](const v1::GrantStatus& now) {
        return LockName(now.key()) == LockName(grant.key) && !now.in_use() &&
               now.note() == grant.note;
      }))
    return absl::OkStatus();
  RETURN_IF_ERROR(parts_.helper->Revoke(grant.key));
  const ObjectRef& claim = grant.allocation.claim;
  LOG(INFO) << "ended the grant of " << claim.name_space << "/" << claim.name
            << ", which no pod wants any more";
  ended_[LockName(grant.key)] = {grant.key.family(), claim,
                                 absl::Now() + kKubeletsMemory};
  return absl::OkStatus();
}

void GrantReaper::Pass() {
  std::vector<Unused> unused;
  {
    absl::MutexLock lock(&mutex_);
    unused = unused_;
  }
  std::map<std::string, absl::Time> before = std::exchange(due_, {});
  for (const Unused& grant : unused) {
    if (std::ranges::any_of(grant.allocation.pods, [&](const ObjectRef& pod) {
          return parts_.pods->IsAlive(pod.uid);
        }))
      continue;
    const std::string name = LockName(grant.key);
    absl::Time& due = due_[name] =
        before.try_emplace(name, absl::Now() + grant.grace).first->second;
    if (absl::Now() < due) continue;
    LogIfError(Reap(grant),
               "check on the claim " + grant.allocation.claim.name);
    due = absl::Now() + kGrace;
  }
  std::erase_if(ended_, [&](const auto& entry) {
    const Ended& ended = entry.second;
    if (parts_.pods->UsersOf(ended.claim).empty())
      return absl::Now() > ended.until;
    parts_.prepare(ended.family, ended.claim);
    return true;
  });
}

void GrantReaper::Run(const std::stop_token& stop) {
  for (uint64_t seen = 0; !stop.stop_requested();) {
    bool has_work = !ended_.empty();
    {
      absl::MutexLock lock(&mutex_);
      has_work |= !unused_.empty();
    }
    changes_.Wait(&seen, has_work ? absl::Seconds(1) : absl::InfiniteDuration(),
                  stop);
    Pass();
  }
}

}  // namespace drawbridge
