#include "unprivileged-agent/explain/explain_pod.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "re2/re2.h"
#include "unprivileged-agent/admission/extended_resources.h"
#include "unprivileged-agent/admission/listed_objects.h"
#include "unprivileged-agent/admission/waiting_pods.h"
#include "unprivileged-agent/explain/allocation_findings.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/explain/missing_claims.h"
#include "unprivileged-agent/explain/node_findings.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {
namespace {

AllocationReport ExplainUnallocated(const ClusterView& view) {
  std::vector<const Json*> claims = view.PodClaims();
  std::erase_if(claims, [](const Json* claim) {
    return !JsonAt(*claim, "status.allocation").is_null();
  });
  // Unless the scheduler speaks of claims, device plugins may serve these.
  Json extended;
  if (WaitsForDevices(view.pod) &&
      !JsonAt(view.pod, "status").contains("extendedResourceClaimStatus")) {
    ListedObjects objects;
    objects.Add("DeviceClass", AllOf(view.classes));
    extended = PredictExtendedClaim(JsonAt(view.pod, "spec"), &objects)
                   .value_or(ExtendedClaim())
                   .object;
  }
  if (!extended.is_null()) claims.push_back(&extended);
  return ExplainAllocation(claims, view);
}

// The scheduler's own words, where they add to `findings`.
std::optional<PodFinding> SchedulersView(const ClusterView& view,
                                         const PodFindings& findings) {
  std::set<std::string> gates;
  for (const Json& gate : ListAt(view.pod, "spec.schedulingGates"))
    gates.insert(TextAt(gate, "name"));
  if (!gates.empty())
    return PodFinding{.cause = "other",
                      .text = absl::StrCat("The scheduler leaves the pod alone "
                                           "while it has the scheduling gate ",
                                           Listed(gates), "."),
                      .fix =
                          "Ask whatever set the gate, such as a queue, why it "
                          "holds the pod."};
  std::string whole = TextAt(
      ConditionOf(JsonAt(view.pod, "status"), "PodScheduled"), "message");
  // The rest is about making room, which never frees a device.
  RE2::Replace(
      &whole,
      "(?s) (no new claims to deallocate|still not schedulable|preemption:).*",
      "");
  const std::string message = Excerpt(whole);
  const std::vector<std::string> quote = {"the scheduler: " + message};
  if (!message.empty() && !SchedulerBlamesClaims(view.pod))
    return PodFinding{.cause = "other",
                      .text = "The scheduler's reason is not about devices.",
                      .details = quote,
                      .fix = "Change the pod or the nodes as that says."};
  if (absl::StrContains(message, "CEL runtime error") &&
      std::ranges::count(findings, "selector", &PodFinding::cause) == 0)
    return PodFinding{
        .cause = "selector-error",
        .text =
            "A selector fails on some device, and the scheduler "
            "then tries no other.",
        .details = quote,
        .fix =
            "Read an attribute that a device may lack as "
            ".?NAME.orValue(DEFAULT), and "
            "create the claim or its template, and the pod, again."};
  if (!findings.empty()) return std::nullopt;
  if (message.empty())
    return PodFinding{
        .cause = "unknown",
        .text = absl::StrCat("The scheduler ",
                             TextAt(view.pod, "spec.schedulerName"),
                             " has said nothing about the pod yet."),
        .fix =
            "If that lasts, ask the cluster's administrator whether it runs."};
  return PodFinding{
      .cause = "unknown",
      .text = "Drawbridge cannot tell why the scheduler has found no devices.",
      .details = quote,
      .fix =
          "Ask again in a moment, since the scheduler may not have tried since "
          "the last change. "
          "Then compare the claims with `kubectl get resourceslices -o yaml`."};
}

Explanation ExplainPending(const ClusterView& view) {
  Explanation result{.state = "pending",
                     .summary = "is Pending, with no node.",
                     .findings = ExplainMissingClaims(view)};
  AllocationReport report = ExplainUnallocated(view);
  std::ranges::move(report.findings, std::back_inserter(result.findings));
  // With binding conditions, the scheduler waits for the node.
  if (result.findings.empty()) result.findings = ExplainNodeFailures(view);
  result.notes = std::move(report.notes);
  if (std::optional<PodFinding> finding = SchedulersView(view, result.findings))
    result.findings.insert(result.findings.begin(), *std::move(finding));
  return result;
}

// For a container that waits, though no claim reports a failure.
PodFinding KubeletsView(const ClusterView& view, const Json& waiting) {
  const std::string reason = TextAt(waiting, "reason");
  const std::string message = Excerpt(TextAt(waiting, "message"));
  const bool is_foreign = absl::StrContains(reason, "Image") ||
                          reason == "CreateContainerConfigError";
  if (!message.empty())
    return {.cause = is_foreign ? "other" : "unknown",
            .text = is_foreign
                        ? "The kubelet's reason is not about devices."
                        : "A container waits, and no claim reports a failure.",
            .details = {absl::StrCat("the kubelet: ", reason, ": ", message)},
            .fix = reason == "CrashLoopBackOff"
                       ? "See why it ends, with `kubectl logs --previous`."
                       : "Mend what that says."};
  PodFinding finding{
      .cause = "unknown",
      .text = "No container has started yet, and no claim reports a failure.",
      .fix =
          "If that lasts, see `kubectl describe pod`, and `drawbridge doctor` "
          "on that node."};
  const Json event = view.LatestWarning("Failed");
  if (event.is_null() || TextAt(event, "source.component") != "kubelet")
    return finding;
  finding.details = {absl::StrCat("the kubelet, at ",
                                  TextAt(event, "lastTimestamp"), ": ",
                                  Excerpt(TextAt(event, "message")))};
  if (absl::StrContains(TextAt(event, "message"), "is not registered")) {
    finding.cause = "driver-down";
    finding.text =
        "The claim's driver was not running on the node at the kubelet's last "
        "try.";
    finding.fix =
        "Start it; `drawbridge doctor` checks Drawbridge's own. The kubelet "
        "tries again within 90 s.";
  }
  return finding;
}

Explanation ExplainBound(const ClusterView& view) {
  const std::string node = TextAt(view.pod, "spec.nodeName");
  const Json waiting = WaitingStateOf(view.pod);
  Explanation result{
      .state = "starting",
      .summary = absl::StrCat("is on ", node, ", and has not started."),
      .findings = ExplainNodeFailures(view)};
  const bool is_running = TextAt(view.pod, "status.phase") == "Running";
  if (is_running) {
    result.state = "running";
    result.summary = absl::StrCat("runs on ", node,
                                  result.findings.empty() && waiting.is_null()
                                      ? ", and waits for nothing."
                                      : ".");
    for (const Json& container : ListAt(view.pod, "status.containerStatuses")) {
      if (NumberAt(container, "state.terminated.exitCode") != 0)
        result.summary = absl::StrCat("is on ", node, ", where its container ",
                                      TextAt(container, "name"),
                                      " has failed; see `kubectl logs`.");
    }
    if (waiting.is_null()) return result;
  }
  // A device that is unhealthy keeps no container waiting.
  if (std::ranges::any_of(result.findings, [](const PodFinding& finding) {
        return finding.cause != "device-unhealthy";
      }))
    return result;
  for (const Json& container :
       ListAt(view.pod, "status.initContainerStatuses")) {
    if (!is_running && !waiting.contains("message") &&
        JsonAt(container, "state").contains("running")) {
      result.summary =
          absl::StrCat("is on ", node, ", where its init container ",
                       TextAt(container, "name"), " runs.");
      return result;
    }
  }
  result.findings.push_back(KubeletsView(view, waiting));
  return result;
}

Explanation ExplainState(const ClusterView& view) {
  if (!TextAt(view.pod, "metadata.deletionTimestamp").empty())
    return {.state = "ending",
            .summary = "is being deleted.",
            .findings = ExplainNodeFailures(view)};
  if (HasEnded(view.pod))
    return {.state = "ended",
            .summary = absl::StrCat("has ended, as ",
                                    TextAt(view.pod, "status.phase"), ".")};
  return TextAt(view.pod, "spec.nodeName").empty() ? ExplainPending(view)
                                                   : ExplainBound(view);
}

}  // namespace

Explanation ExplainPod(const ClusterView& view) {
  Explanation result = ExplainState(view);
  result.summary =
      absl::StrCat("The pod ", view.name_space(), "/",
                   TextAt(view.pod, "metadata.name"), " ", result.summary);
  if (!result.findings.empty() && !view.refused.empty())
    result.notes.push_back(
        absl::StrCat("You may not list all ", Listed(view.refused),
                     ", so something may be missing here. The ClusterRole "
                     "drawbridge-viewer has the cluster-wide rights."));
  return result;
}

}  // namespace drawbridge
