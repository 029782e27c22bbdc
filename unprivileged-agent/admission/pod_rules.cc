#include "unprivileged-agent/admission/pod_rules.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/admission/cpu_rules.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/admission/pod_cpus.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/quantity.h"

namespace drawbridge {
namespace {

constexpr int64_t kMillis = 1000;

std::string RequestPath(const std::string& holder_path) {
  return holder_path + ".resources.requests.cpu";
}

// Unless the holder's request is from `least` to `most`, denies it.
void CheckMirrors(const ContainerCpus& holder, int64_t least, int64_t most,
                  Verdict* verdict) {
  if (holder.may_hold_more) most = CpuRange::kUnbounded;
  const int64_t request = holder.request.value_or(0);
  if (request % kMillis == 0 && request >= least * kMillis &&
      request <= most * kMillis)
    return;
  std::string expected = absl::StrCat(least);
  if (most != least)
    expected = absl::StrCat("a whole number ",
                            most < CpuRange::kUnbounded
                                ? absl::StrCat("from ", least, " to ", most)
                                : absl::StrCat("of at least ", least));
  verdict->denials.Add(
      RequestPath(holder.path),
      absl::StrCat("must be ", expected,
                   ", to match the CPUs that the container claims; it is ",
                   holder.request ? FormatMillis(request) : "missing",
                   holder.has_default_request
                       ? ", from the namespace's LimitRange"
                       : ""));
}

RequestSize TotalOf(const PodCpus& pod) {
  RequestSize total;
  for (const ClaimedCpus& claimed : pod.claimed) total.Add(claimed.size);
  return total;
}

std::string Unheld(const ClaimedCpus& claimed) {
  return absl::StrCat("no container holds the CPUs of the request ",
                      Quoted(claimed.request));
}

std::string Shortfall(int64_t request, int64_t claimed, int64_t others) {
  return absl::StrCat(
      "must be at least ", FormatMillis(claimed * kMillis + others), ": ",
      claimed, " for the claims and ", FormatMillis(others),
      " for the containers beside them; it is ", FormatMillis(request));
}

// What no container's request could account for.
void CheckCountable(const PodCpus& pod, Verdict* verdict) {
  for (const ClaimedCpus& claimed : pod.claimed) {
    if (claimed.holder.empty())
      verdict->denials.Add(claimed.path,
                           Unheld(claimed) +
                               ", so they would be taken and not counted; name "
                               "the claim in a container's resources.claims");
    if (claimed.size.has_unequal_alternatives())
      verdict->denials.Add(
          claimed.path,
          absl::StrCat("the alternatives of the request ",
                       Quoted(claimed.request),
                       " differ in their CPUs, so no container's request can "
                       "match; make them equal, or use a pod-level request"));
  }
  for (const ContainerCpus& container : pod.containers) {
    if (container.is_holder && container.is_init)
      verdict->denials.Add(container.path + ".resources.claims",
                           "an init container's CPUs stay held for the pod's "
                           "life, and the scheduler would not count them; make "
                           "it a sidecar, or use a pod-level request");
  }
}

void CheckMirrorByContainer(const PodCpus& pod, Verdict* verdict) {
  for (const ContainerCpus& container : pod.containers) {
    if (container.is_holder && !container.is_init &&
        !container.own.has_unequal_alternatives())
      CheckMirrors(container, container.own.top, container.own.ceiling,
                   verdict);
  }
}

void CheckMirrorByPod(const PodCpus& pod, const std::string& spec_path,
                      Verdict* verdict) {
  const int64_t others = pod.OrdinaryRequest(/*with_holders=*/false);
  if (const int64_t claimed = TotalOf(pod).top;
      *pod.pod_request < claimed * kMillis + others)
    verdict->denials.Add(RequestPath(spec_path),
                         Shortfall(*pod.pod_request, claimed, others));
  for (const ClaimedCpus& claimed : pod.claimed) {
    if (claimed.holder.empty())
      verdict->warnings.Add(claimed.path,
                            Unheld(claimed) + ", so they will stand idle");
  }
  for (const ContainerCpus& container : pod.containers) {
    if (!container.is_holder || !container.request) continue;
    CheckMirrors(container, container.own.top,
                 std::max(container.own.top, container.own.ceiling), verdict);
    if (container.own.has_unequal_alternatives())
      verdict->warnings.Add(RequestPath(container.path),
                            "the node refuses it if a smaller alternative is "
                            "allocated; leave it out");
  }
}

void CheckNative(const PodCpus& pod, const std::string& spec_path,
                 Verdict* verdict) {
  if (!pod.pod_request) {
    for (const ContainerCpus& container : pod.containers) {
      if (container.is_holder &&
          container.request.value_or(0) >=
              std::max<int64_t>(container.own.bottom, 1) * kMillis)
        verdict->warnings.Add(RequestPath(container.path),
                              "the scheduler already counts the claimed CPUs, "
                              "so this request counts them twice");
    }
    return;
  }
  const int64_t others = pod.OrdinaryRequest(/*with_holders=*/true);
  const RequestSize total = TotalOf(pod);
  if (*pod.pod_request < total.bottom * kMillis + others) {
    verdict->denials.Add(RequestPath(spec_path),
                         Shortfall(*pod.pod_request, total.bottom, others));
  } else if (*pod.pod_request < total.top * kMillis + others) {
    verdict->warnings.Add(RequestPath(spec_path),
                          "for the largest alternatives it " +
                              Shortfall(*pod.pod_request, total.top, others));
  }
}

}  // namespace

absl::Status CheckPod(const Json& object, const PodPlace& place,
                      const CpuRules& rules, ObjectSource* objects,
                      Verdict* verdict) {
  // A resize can change only numbers, so nothing else is held against it.
  Verdict ignored;
  ASSIGN_OR_RETURN(
      const PodCpus pod,
      ResolvePod(object, place, rules, objects,
                 place.stage == Stage::kResize ? &ignored : verdict));
  if (pod.claimed.empty()) return absl::OkStatus();
  const bool has_replicas = std::ranges::any_of(
      std::array{"spec.replicas", "spec.parallelism"}, [&](const char* path) {
        return ParseQuantity(JsonAt(object, path)).value_or(Quantity()).millis >
               kMillis;
      });
  for (const ClaimedCpus& claimed : pod.claimed) {
    if (has_replicas && !claimed.is_from_template)
      verdict->warnings.Add(
          claimed.path,
          "a claim's CPUs serve one pod at a time; use a template");
  }
  if (pod.is_counted) {
    CheckNative(pod, place.spec_path, verdict);
    return absl::OkStatus();
  }
  if (rules.is_native)
    verdict->warnings.Add(
        pod.claimed.front().path,
        "cpu.nodeAllocatable has no effect without the feature gate "
        "DRANodeAllocatableResources, so requests must match claims");
  if (pod.pod_request) {
    CheckMirrorByPod(pod, place.spec_path, verdict);
  } else {
    if (place.stage != Stage::kResize) CheckCountable(pod, verdict);
    CheckMirrorByContainer(pod, verdict);
  }
  return absl::OkStatus();
}

absl::StatusOr<Json> FillInRequests(const Json& pod,
                                    const std::string& name_space,
                                    const CpuRules& rules,
                                    ObjectSource* objects) {
  Verdict ignored;
  ASSIGN_OR_RETURN(
      const PodCpus cpus,
      ResolvePod(pod, {.name_space = name_space}, rules, objects, &ignored));
  Json patch = Json::array();
  if (cpus.is_counted || cpus.pod_request) return patch;
  for (const ContainerCpus& container : cpus.containers) {
    if (!container.is_holder ||
        (container.request && !container.has_default_request) ||
        container.may_hold_more || container.is_init ||
        container.own.top != container.own.ceiling)
      continue;
    const std::string requests =
        absl::StrCat("/",
                     absl::StrReplaceAll(container.path,
                                         {{".", "/"}, {"[", "/"}, {"]", ""}}),
                     "/resources/requests");
    if (const Json::json_pointer pointer(requests);
        !pod.contains(pointer) || !pod[pointer].is_object())
      patch.push_back(
          {{"op", "add"}, {"path", requests}, {"value", Json::object()}});
    patch.push_back({{"op", "add"},
                     {"path", requests + "/cpu"},
                     {"value", absl::StrCat(container.own.top)}});
  }
  return patch;
}

}  // namespace drawbridge
