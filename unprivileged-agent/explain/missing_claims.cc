#include "unprivileged-agent/explain/missing_claims.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/explain/holders.h"
#include "unprivileged-agent/explain/rolling_update.h"
#include "unprivileged-agent/kube/claim_references.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"
#include "unprivileged-agent/kube/quantity.h"

namespace drawbridge {
namespace {

constexpr char kClaimCount[] = "count/resourceclaims.resource.k8s.io";
constexpr char kDevicesOfClass[] = ".deviceclass.resource.k8s.io/devices";
// What a ResourceQuota charges for allocationMode: All.
constexpr int64_t kMaxDevicesOfClaim = 32;

// What a claim with that spec counts for, by the names in a ResourceQuota.
std::map<std::string, int64_t> QuotaUsage(const Json& spec) {
  std::map<std::string, int64_t> usage = {{kClaimCount, 1}};
  for (const Json& request : ListAt(spec, "devices.requests")) {
    std::map<std::string, int64_t> most;
    for (const Json& choice : AlternativesOf(request)) {
      int64_t& count =
          most[TextAt(choice, "deviceClassName") + kDevicesOfClass];
      count = std::max(
          count,
          TextAt(choice, "allocationMode") == "All"
              ? kMaxDevicesOfClaim
              : std::clamp<int64_t>(NumberAt(choice, "count"), 1, INT32_MAX));
    }
    for (const auto& [name, count] : most) usage[name] += count;
  }
  return usage;
}

Holders UsersOfQuota(const std::string& resource, const ClusterView& view) {
  Holders holders;
  for (const Json& claim : AllOf(view.claims)) {
    if (TextAt(claim, "metadata.namespace") != view.name_space()) continue;
    if (const int64_t count = QuotaUsage(JsonAt(claim, "spec"))[resource];
        count > 0)
      holders.Add(claim,
                  Counted(count, resource == kClaimCount ? "claim" : "device"));
  }
  return holders;
}

std::optional<PodFinding> QuotaInTheWay(const Json& claim_template,
                                        const ClusterView& view) {
  for (const auto& [resource, wanted] :
       QuotaUsage(JsonAt(claim_template, "spec.spec"))) {
    for (const Json& quota : AllOf(view.quotas)) {
      const std::string hard = TextOfKey(quota, "status.hard", resource);
      const std::string used = TextOfKey(quota, "status.used", resource);
      const std::optional<absl::int128> most = ParseExactMillis(hard);
      const absl::int128 needed = absl::int128(wanted) * 1000;
      if (!most || ParseExactMillis(used).value_or(0) + needed <= *most)
        continue;
      const Holders holders = UsersOfQuota(resource, view);
      const RollingUpdate update(view);
      const std::string name = TextAt(quota, "metadata.name");
      if (needed <= *most &&
          holders.AnyOf(std::bind_front(&RollingUpdate::HoldsBack, &update)))
        return update.Explain("the room in the ResourceQuota " + name, holders);
      return PodFinding{
          .cause = "resource-quota",
          .text =
              absl::StrCat("The ResourceQuota ", name,
                           " leaves no room for a claim from the template ",
                           TextAt(claim_template, "metadata.name"),
                           ". It allows ", hard, " of ", resource, ", with ",
                           used, " in use, and the claim needs ", wanted, "."),
          .details = holders.Lines(view),
          .fix = absl::StrCat(
              needed > *most ? "Ask for less"
                             : "Delete a pod or a claim that you do not need",
              ", or ask the cluster's administrator to raise the quota.")};
    }
  }
  return std::nullopt;
}

PodFinding Absent(const std::string& cause, const std::string& kind,
                  const std::string& name, const VisibleObjects& objects,
                  const ClusterView& view) {
  std::set<std::string> others;
  for (const Json& object : AllOf(objects)) {
    if (TextAt(object, "metadata.namespace") == view.name_space())
      others.insert(TextAt(object, "metadata.name"));
  }
  PodFinding finding{.cause = cause,
                     .text = absl::StrCat("The pod names the ", kind, " ", name,
                                          ", which the namespace ",
                                          view.name_space(), " does not have."),
                     .fix = "Create it, or correct the name in the pod."};
  if (!others.empty()) finding.details = {"it has " + Listed(others)};
  return finding;
}

PodFinding NotYetMade(const std::string& name, const ClusterView& view) {
  const Json* claim_template = view.Find(view.templates, name);
  if (claim_template == nullptr && view.templates)
    return Absent("missing-template", "ResourceClaimTemplate", name,
                  view.templates, view);
  if (claim_template != nullptr) {
    if (std::optional<PodFinding> quota = QuotaInTheWay(*claim_template, view))
      return *quota;
  }
  PodFinding finding{
      .cause = "claim-not-made",
      .text =
          absl::StrCat("Kubernetes has not made the claim from the template ",
                       name, " yet."),
      .fix =
          "If that lasts, ask the cluster's administrator whether "
          "kube-controller-manager runs."};
  if (const Json event = view.LatestWarning("FailedResourceClaimCreation");
      !event.is_null()) {
    finding.details = {"its last try: " + Excerpt(TextAt(event, "message"))};
    finding.fix =
        "Mend what that says, if you have not. Kubernetes tries again, after "
        "pauses that double.";
  }
  return finding;
}

}  // namespace

PodFindings ExplainMissingClaims(const ClusterView& view) {
  PodFindings findings;
  for (const auto& [name, template_name] : ClaimReferencesOf(view.pod)) {
    const Json* claim = view.Find(view.claims, name);
    if (name.empty()) {
      findings.push_back(NotYetMade(template_name, view));
    } else if (claim == nullptr && view.claims) {
      findings.push_back(
          Absent("missing-claim", "ResourceClaim", name, view.claims, view));
      if (!template_name.empty())
        findings.back().fix =
            "Delete the pod, and create it again. Kubernetes makes a pod's "
            "claim only once.";
    } else if (claim != nullptr &&
               !TextAt(*claim, "metadata.deletionTimestamp").empty()) {
      findings.push_back(
          {.cause = "missing-claim",
           .text = absl::StrCat("The claim ", name,
                                " is being deleted, and takes no new pod."),
           .fix = "Create it again once the pods that use it have ended."});
    }
  }
  return findings;
}

}  // namespace drawbridge
