#include "unprivileged-agent/claims/claim_binder.h"

#include <algorithm>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_preparer.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {

ClaimBinder::ClaimBinder(ApiClient* api, ClaimPreparer* preparer,
                         std::string driver, std::string node_name,
                         std::stop_token stop)
    : api_(api),
      preparer_(preparer),
      driver_(std::move(driver)),
      node_name_(std::move(node_name)),
      stop_(std::move(stop)),
      thread_([this](const std::stop_token& done) { Follow(done); }) {}

// No selector picks a node's claims.
void ClaimBinder::Follow(const std::stop_token& stop) {
  api_->Follow(
      {absl::StrCat(kResourceApi, "/resourceclaims")},
      [this](const ObjectList& list) {
        for (const Json& claim : list.items) Consider(claim);
      },
      [this](const std::string& type, const Json& claim) {
        if (type != "DELETED") Consider(claim);
      },
      stop);
}

bool ClaimBinder::IsWaiting(const Json& claim) const {
  const bool has_conditions =
      std::ranges::any_of(ListAt(claim, "status.allocation.devices.results"),
                          [&](const Json& result) {
                            return TextAt(result, "driver") == driver_ &&
                                   TextAt(result, "pool") == node_name_ &&
                                   !ListAt(result, "bindingConditions").empty();
                          });
  const bool is_answered = std::ranges::any_of(
      ListAt(claim, "status.devices"), [&](const Json& device) {
        return TextAt(device, "driver") == driver_ &&
               !ConditionOf(device, kReservedCondition).is_null();
      });
  return has_conditions && !is_answered && !WhyUnavailable(claim, {driver_}) &&
         !ListAt(claim, "status.reservedFor").empty();
}

void ClaimBinder::Consider(const Json& claim) {
  if (IsWaiting(claim))
    LogIfError(
        workers_.Request(absl::StrCat(TextAt(claim, "metadata.namespace"), "/",
                                      TextAt(claim, "metadata.name"), "/",
                                      TextAt(claim, "metadata.uid"))),
        "reserve a claim's devices");
}

absl::Status ClaimBinder::BindOnce(const ObjectRef& claim) {
  ASSIGN_OR_RETURN(const Json object, FindClaim(api_, claim));
  if (!IsWaiting(object) || !preparer_->Reserve(claim, stop_))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const Allocation allocation,
                   ReadAllocation(object, claim, driver_));
  Json devices = Json::array();
  for (const AllocatedDevice& device : allocation.devices) {
    Json entry = StatusKeyOf(device, driver_);
    entry["conditions"].push_back(
        {{"type", kReservedCondition},
         {"status", "True"},
         {"reason", "NotTaken"},
         {"message", "the host has given it to nobody else"},
         {"lastTransitionTime", Timestamp(absl::Now())}});
    devices.push_back(std::move(entry));
  }
  // Under a manager of its own, so that later reports leave it for the claim's
  // next pod.
  return api_
      ->Apply(ClaimPath(claim) + "/status", driver_ + "/binding",
              ClaimWithStatus(claim, devices))
      .status();
}

void ClaimBinder::Bind(const std::string& key) {
  const std::vector<std::string> parts = absl::StrSplit(key, '/');
  Backoff backoff(absl::Milliseconds(250), absl::Seconds(10));
  absl::Status status;
  do {
    status = BindOnce({parts.at(0), parts.at(1), parts.at(2)});
    LogIfError(status, "reserve the devices of the claim " + parts.at(1));
  } while (absl::IsUnavailable(status) &&
           SleepUnlessStopped(backoff.Next(), stop_));
}

}  // namespace drawbridge
