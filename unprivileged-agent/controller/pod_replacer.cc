#include "unprivileged-agent/controller/pod_replacer.h"

#include <algorithm>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "glog/logging.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_reporter.h"
#include "unprivileged-agent/kube/events.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {
namespace {

// Pods that fail together are replaced together. If their successors fail too,
// the pauses grow.
constexpr absl::Duration kRoundTime = absl::Seconds(5);
constexpr absl::Duration kLongestPause = absl::Minutes(5);
constexpr absl::Duration kTimeToForget = absl::Minutes(1);

constexpr char kReason[] = "DeviceUnavailable";

// A sidecar does no work of its own.
bool IsAtWork(const Json& pod) {
  auto is_running = [](const Json& status) {
    return !JsonAt(status, "state.running").is_null();
  };
  auto is_sidecar = [&](const Json& status) {
    return std::ranges::any_of(
        ListAt(pod, "spec.initContainers"), [&](const Json& container) {
          return TextAt(container, "name") == TextAt(status, "name") &&
                 IsSidecar(container);
        });
  };
  return std::ranges::any_of(ListAt(pod, "status.containerStatuses"),
                             is_running) ||
         std::ranges::any_of(ListAt(pod, "status.initContainerStatuses"),
                             [&](const Json& status) {
                               return is_running(status) && !is_sidecar(status);
                             });
}

bool WaitsToStart(const Json& pod) {
  return TextAt(pod, "status.phase") == "Pending" ||
         std::ranges::any_of(
             ListAt(pod, "status.containerStatuses"), [](const Json& status) {
               return !JsonAt(status, "state.waiting").is_null();
             });
}

}  // namespace

bool ShouldReplace(const Json& pod) {
  const std::string wish =
      TextOfKey(pod, "metadata.annotations", kReplaceAnnotation);
  // The scheduler itself chooses again for a pod that it has not bound.
  if (ControllerOf(pod).is_null() || HasEndedOrIsEnding(pod) ||
      TextAt(pod, "spec.nodeName").empty() || wish == "never")
    return false;
  return wish == "always" || (!IsAtWork(pod) && WaitsToStart(pod));
}

bool PodReplacer::IsDue(const std::string& owner_uid) {
  const absl::Time now = absl::Now();
  std::erase_if(rounds_, [&](const auto& entry) {
    return now > entry.second.start + entry.second.pause + kTimeToForget;
  });
  Round& round =
      rounds_.try_emplace(owner_uid, Round{now, kRoundTime}).first->second;
  if (now < round.start + kRoundTime) return true;
  if (now < round.start + round.pause) return false;
  round = {now, std::min(2 * round.pause, kLongestPause)};
  return true;
}

absl::Status PodReplacer::Consider(const ObjectRef& pod,
                                   const std::string& why) {
  const absl::StatusOr<Json> found = api_->Get(PodPath(pod));
  if (absl::IsNotFound(found.status())) return absl::OkStatus();
  RETURN_IF_ERROR(found.status());
  Json owner = ControllerOf(*found);
  if (TextAt(*found, "metadata.uid") != pod.uid || !ShouldReplace(*found) ||
      !IsDue(TextAt(owner, "uid")))
    return absl::OkStatus();

  // A Job's podFailurePolicy can leave such a pod out of its count. Each step
  // holds only if the pod has not changed since we looked.
  const std::string cause(absl::StripSuffix(why, kUnavailableAdvice));
  const Json condition = {{"type", "DisruptionTarget"},
                          {"status", "True"},
                          {"reason", kReason},
                          {"message", cause},
                          {"lastTransitionTime", Timestamp(absl::Now())}};
  ASSIGN_OR_RETURN(
      const Json marked,
      api_->Apply(
          PodPath(pod) + "/status", "drawbridge-controller",
          {{"apiVersion", "v1"},
           {"kind", "Pod"},
           {"metadata",
            {{"name", pod.name},
             {"uid", pod.uid},
             {"resourceVersion", TextAt(*found, "metadata.resourceVersion")}}},
           {"status", {{"conditions", Json::array({condition})}}}}));
  RETURN_IF_ERROR(api_->Delete(PodPath(pod), marked));

  const std::string message = absl::StrCat(
      "deleted the pod ", pod.name,
      ", so that it is replaced by one with another device: ", cause);
  LOG(INFO) << pod.name_space << ": " << Printable(message);
  return Tell(api_, {.object = {{"apiVersion", owner["apiVersion"]},
                                {"kind", owner["kind"]},
                                {"namespace", pod.name_space},
                                {"name", owner["name"]},
                                {"uid", owner["uid"]}},
                     .reason = "PodReplaced",
                     .message = message,
                     .component = "drawbridge-controller",
                     .key = pod.uid});
}

}  // namespace drawbridge
