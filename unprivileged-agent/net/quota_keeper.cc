#include "unprivileged-agent/net/quota_keeper.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "proto/device.pb.h"
#include "unprivileged-agent/admission/waiting_pods.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/events.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/watch_cache.h"
#include "unprivileged-agent/net/quota_choice.h"

namespace drawbridge {
namespace {

// Time for the scheduler to take what a turn offers.
constexpr absl::Duration kTurn = absl::Seconds(2);
// A pod that no turn has served by now probably waits for something else.
constexpr absl::Duration kQuickTurnsTime = absl::Minutes(2);
constexpr absl::Duration kSlowTurn = absl::Seconds(20);

// We cannot tell which devices a pod selects. But once all that a turn can
// offer has not served it, a limit that is reached is what is left.
std::set<std::string> LimitsInTheWay(const QuotaChoice::Outcome& outcome,
                                     int64_t wanted, absl::Duration waited) {
  if (wanted == 0) return {};
  if (wanted > outcome.offered) return outcome.limits;
  // Every other turn is for what has waited longest, and the first comes late.
  const absl::Duration all_turns =
      outcome.awaiting_turn.empty()
          ? absl::ZeroDuration()
          : kTurn * 2 * (outcome.awaiting_turn.size() + 1);
  return waited >= std::min(all_turns, kQuickTurnsTime)
             ? outcome.reached_limits
             : std::set<std::string>();
}

}  // namespace

void QuotaKeeper::OnDevices(const v1::NetDeviceList& list) {
  absl::MutexLock lock(&mutex_);
  if (outcome_.limits.empty() &&
      std::ranges::none_of(list.devices(), [](const v1::NetDevice& device) {
        return device.origin() == v1::NetDevice::HOST;
      })) {
    parts_.publish(list, {});
    return;
  }
  list_ = list;
  Publish();
  if (outcome_.limits.empty()) {
    list_ = {};
  } else if (!thread_.joinable()) {
    thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  }
  changes_.Notify();
}

void QuotaKeeper::Publish() {
  v1::NetDeviceList offered = list_;
  outcome_ = choice_.Apply(&offered);
  parts_.publish(offered, outcome_);
}

absl::StatusOr<int64_t> QuotaKeeper::DevicesWanted(const Json& pod) const {
  ASSIGN_OR_RETURN(const std::vector<Json> requests,
                   OpenRequests(parts_.api, pod, driver_, node_name_));
  // A class may be another driver's, so classes are not added up.
  std::map<std::string, int64_t> by_class;
  int64_t most = 0;
  for (const Json& request : requests) {
    int64_t& count = by_class[TextAt(request, "exactly.deviceClassName")];
    count += std::max<int64_t>(1, NumberAt(request, "exactly.count"));
    most = std::max(most, count);
  }
  return most;
}

// The scheduler has given these out, and they may not be granted yet.
absl::StatusOr<std::set<QuotaChoice::Key>> QuotaKeeper::Allocated() const {
  const std::optional<std::multimap<std::string, ObjectRef>> claims =
      parts_.pods->Claims();
  if (!claims)
    return absl::UnavailableError("the node's pods are not known yet");
  std::set<QuotaChoice::Key> keys;
  for (const auto& [pod_uid, claim] : *claims) {
    const absl::StatusOr<Json> object = parts_.api->Get(ClaimPath(claim));
    if (absl::IsNotFound(object.status())) continue;
    RETURN_IF_ERROR(object.status());
    for (const Json& result :
         ListAt(*object, "status.allocation.devices.results")) {
      if (const std::optional<DeviceRef> device =
              parts_.names->Find(TextAt(result, "device"));
          device && TextAt(result, "driver") == driver_)
        keys.emplace(device->id, device->share);
    }
  }
  return keys;
}

// Says whether any pod waits that might want one of the driver's devices.
bool QuotaKeeper::MindWaitingPods(const std::vector<Json>& unbound,
                                  const QuotaChoice::Outcome& outcome) {
  std::map<std::string, Waiting> before = std::exchange(waiting_, {});
  for (const Json& pod : unbound) {
    if (!WaitsForDevices(pod)) continue;
    const std::string uid = TextAt(pod, "metadata.uid");
    Waiting waiting =
        before.contains(uid) ? before[uid] : Waiting{.since = absl::Now()};
    // A claim can be made, or lose its allocation, while its pod waits.
    if (waiting.wanted == 0 && absl::Now() >= waiting.next_look) {
      waiting.wanted = DevicesWanted(pod).value_or(0);
      waiting.next_look =
          absl::Now() + std::max(kTurn, absl::Now() - waiting.since);
    }
    const std::set<std::string> limits =
        LimitsInTheWay(outcome, waiting.wanted, absl::Now() - waiting.since);
    if (!waiting.is_told && !limits.empty()) {
      waiting.is_told =
          Tell(parts_.api,
               {.object = PodReference(TextAt(pod, "metadata.namespace"),
                                       TextAt(pod, "metadata.name"), uid),
                .reason = "QuotaReached",
                .message = absl::StrCat(
                    "the node ", node_name_,
                    " does not offer all of its host's free devices: ",
                    absl::StrJoin(limits, "; "),
                    ". End a pod that has one, or ask the host's administrator "
                    "for more"),
                .component = driver_,
                .host = node_name_,
                .key = node_name_})
              .ok();
    }
    waiting_[uid] = waiting;
  }
  return std::ranges::any_of(
      waiting_, [](const auto& entry) { return entry.second.wanted > 0; });
}

void QuotaKeeper::Run(const std::stop_token& stop) {
  const WatchCache unbound(parts_.api, {"/api/v1/pods", "spec.nodeName="},
                           &changes_);
  absl::Time last_turn = absl::InfinitePast();
  for (uint64_t seen = 0; SleepUnlessStopped(absl::Milliseconds(500), stop);) {
    changes_.Wait(
        &seen,
        waiting_.empty() ? absl::InfiniteDuration() : absl::ZeroDuration(),
        stop);
    QuotaChoice::Outcome outcome;
    {
      absl::MutexLock lock(&mutex_);
      outcome = outcome_;
    }
    const std::vector<Json> pods =
        outcome.limits.empty()
            ? std::vector<Json>()
            : unbound.Objects().value_or(std::vector<Json>());
    if (!MindWaitingPods(pods, outcome) || outcome.awaiting_turn.empty()) {
      last_turn = absl::InfinitePast();
      continue;
    }
    // The scheduler first has its chance with what has just been freed.
    if (last_turn == absl::InfinitePast()) last_turn = absl::Now();
    const bool is_urgent = std::ranges::any_of(waiting_, [](const auto& entry) {
      return entry.second.wanted > 0 &&
             absl::Now() - entry.second.since < kQuickTurnsTime;
    });
    if (absl::Now() - last_turn < (is_urgent ? kTurn : kSlowTurn)) continue;
    last_turn = absl::Now();
    absl::StatusOr<std::set<QuotaChoice::Key>> allocated = Allocated();
    absl::MutexLock lock(&mutex_);
    if (!allocated.ok() || outcome_.awaiting_turn.empty()) continue;
    choice_.Turn(*std::move(allocated));
    Publish();
  }
}

}  // namespace drawbridge
