#include "unprivileged-agent/slices/claims_for_all.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "unprivileged-agent/admission/waiting_pods.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"
#include "unprivileged-agent/kube/watch_cache.h"

namespace drawbridge {

namespace {

// The scheduler pauses for up to 10 s between its tries of a pod.
constexpr absl::Duration kTurn = absl::Seconds(20);

bool Tolerates(const Json& request, const std::string& driver) {
  return std::ranges::any_of(
      ListAt(request, "tolerations"), [&](const Json& toleration) {
        const std::string key = TextAt(toleration, "key");
        return (key.empty() || key == UnhealthyTaint(driver)) &&
               TextAt(toleration, "value").empty() &&
               TextAt(toleration, "effect") != "NoExecute";
      });
}

}  // namespace

absl::StatusOr<bool> ClaimsForAll::WantsAll(const Json& pod) const {
  ASSIGN_OR_RETURN(const std::vector<Json> requests,
                   OpenRequests(api_, pod, pool_.driver, pool_.node_name));
  return std::ranges::any_of(requests, [&](const Json& request) {
    return std::ranges::any_of(
        AlternativesOf(request), [&](const Json& choice) {
          return TextAt(choice, "allocationMode") == "All" &&
                 !Tolerates(choice, pool_.driver);
        });
  });
}

void ClaimsForAll::Run(const std::stop_token& stop) {
  ChangeSignal pod_changes;
  const WatchCache unbound(api_, {"/api/v1/pods", "spec.nodeName="},
                           &pod_changes);
  // By the pod's uid.
  std::map<std::string, bool> wants_all;
  bool needs_timer = false;
  absl::Time since = absl::Now();
  for (uint64_t seen = 0; SleepUnlessStopped(absl::Milliseconds(500), stop);) {
    pod_changes.Wait(
        &seen, needs_timer ? absl::Seconds(1) : absl::InfiniteDuration(), stop);
    std::map<std::string, bool> before = std::exchange(wants_all, {});
    bool any = false;
    bool has_failed = false;
    for (const Json& pod : unbound.Objects().value_or(std::vector<Json>())) {
      if (!WaitsForDevices(pod)) continue;
      const std::string uid = TextAt(pod, "metadata.uid");
      const absl::StatusOr<bool> answer =
          before.contains(uid) ? absl::StatusOr<bool>(before[uid])
                               : WantsAll(pod);
      has_failed |= !answer.ok();
      if (answer.ok()) any |= wants_all[uid] = *answer;
    }
    if (std::ranges::none_of(before,
                             [](const auto& entry) { return entry.second; }))
      since = absl::Now();
    needs_timer = any || has_failed;
    const bool is_their_turn =
        any && (absl::Now() - since) % (2 * kTurn) < kTurn;
    if (have_their_turn_.exchange(is_their_turn) != is_their_turn)
      changes_->Notify();
  }
}

}  // namespace drawbridge
