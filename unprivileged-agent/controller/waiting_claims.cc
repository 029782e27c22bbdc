#include "unprivileged-agent/controller/waiting_claims.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "prometheus/gauge.h"
#include "prometheus/registry.h"
#include "prometheus/text_serializer.h"
#include "unprivileged-agent/admission/extended_resources.h"
#include "unprivileged-agent/admission/listed_objects.h"
#include "unprivileged-agent/admission/pod_claims.h"
#include "unprivileged-agent/admission/waiting_pods.h"
#include "unprivileged-agent/http/http_server.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"
#include "unprivileged-agent/kube/watch_cache.h"
#include "unprivileged-agent/metrics/metrics_relay.h"
#include "unprivileged-agent/metrics/process_metrics.h"

namespace drawbridge {
namespace {

constexpr char kNotCreated[] = "not-created";
constexpr char kNotAllocated[] = "not-allocated";
constexpr char kNotPrepared[] = "not-prepared";

Json SummarizePod(const Json& pod) {
  const Json& spec = JsonAt(pod, "spec");
  if (HasEndedOrIsEnding(pod) || !ListAt(spec, "schedulingGates").empty() ||
      (ListAt(spec, "resourceClaims").empty() && !HasExtendedResources(spec)))
    return nullptr;
  return pod;
}

// Null if the pod does not wait for the claim.
const char* ReasonToWait(const Json& pod, const Json& claim) {
  if (claim.is_null()) return kNotCreated;
  if (JsonAt(claim, "isAllocated") != true)
    return SchedulerBlamesClaims(pod) ? kNotAllocated : nullptr;
  return JsonAt(claim, "hasFailed") == true ? kNotPrepared : nullptr;
}

}  // namespace

Json SummarizeClaim(const Json& claim) {
  Json summary = {
      {"isAllocated", !JsonAt(claim, "status.allocation").is_null()},
      {"hasFailed",
       std::ranges::any_of(ListAt(claim, "status.devices"),
                           [](const Json& device) {
                             const Json ready = ConditionOf(device, "Ready");
                             return TextAt(ready, "status") == "False" &&
                                    TextAt(ready, "reason") != "Detached";
                           })}};
  for (const char* field : {"namespace", "name"})
    summary["metadata"][field] = JsonAt(JsonAt(claim, "metadata"), field);
  summary["spec"]["devices"]["requests"] =
      ListAt(claim, "spec.devices.requests");
  return summary;
}

std::string WaitingClaimsText(const std::set<std::string>& drivers,
                              const std::vector<Json>& pending_pods,
                              const std::vector<Json>& claims,
                              const std::vector<Json>& classes) {
  prometheus::Registry registry;
  prometheus::Family<prometheus::Gauge>& waiting =
      prometheus::BuildGauge()
          .Name("drawbridge_waiting_claims")
          .Help("Claims that a Pending pod waits for.")
          .Register(registry);
  for (const Json& claim : claims) {
    for (const char* reason : {kNotCreated, kNotAllocated, kNotPrepared})
      waiting.Add({{"claim_namespace", TextAt(claim, "metadata.namespace")},
                   {"reason", reason}});
  }
  ListedObjects objects;
  objects.Add("ResourceClaim", claims);
  objects.Add("DeviceClass", classes);
  // Several pods can name one claim.
  std::set<std::pair<std::string, std::string>> counted;
  for (const Json& pod : pending_pods) {
    const std::string name_space = TextAt(pod, "metadata.namespace");
    for (const PodClaim& claim : ClaimsFor(drivers, pod, name_space, &objects)
                                     .value_or(std::vector<PodClaim>())) {
      const char* reason = ReasonToWait(pod, claim.object);
      if (reason != nullptr && (claim.name.empty() ||
                                counted.emplace(name_space, claim.name).second))
        waiting.Add({{"claim_namespace", name_space}, {"reason", reason}})
            .Increment();
    }
  }
  return prometheus::TextSerializer().Serialize(registry.Collect());
}

WaitingClaims::WaitingClaims(ApiClient* api, std::set<std::string> drivers)
    : drivers_(std::move(drivers)),
      pods_(api, {"/api/v1/pods", "status.phase=Pending"}, &changes_,
            WatchCache::IfForbidden::kWait, SummarizePod),
      claims_(api, {absl::StrCat(kResourceApi, "/resourceclaims")}, &changes_,
              WatchCache::IfForbidden::kWait, SummarizeClaim),
      classes_(api, {absl::StrCat(kResourceApi, "/deviceclasses")}, &changes_,
               WatchCache::IfForbidden::kWait) {}

HttpResponse WaitingClaims::Answer(const HttpRequest& request) const {
  if (request.method != "GET") return {405, "only GET\n"};
  if (request.path != "/metrics") return {404, "try /metrics\n"};
  const std::optional<std::vector<Json>> pods = pods_.Objects();
  const std::optional<std::vector<Json>> claims = claims_.Objects();
  const std::optional<std::vector<Json>> classes = classes_.Objects();
  if (!pods || !claims || !classes)
    return {503, "waiting for the API server\n"};
  return {200,
          WaitingClaimsText(drivers_, *pods, *claims, *classes) +
              ProcessMetricsText(),
          kMetricsContentType};
}

}  // namespace drawbridge
