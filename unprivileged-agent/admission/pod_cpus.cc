#include "unprivileged-agent/admission/pod_cpus.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "settings/node_config.h"
#include "unprivileged-agent/admission/claim_rules.h"
#include "unprivileged-agent/admission/cpu_rules.h"
#include "unprivileged-agent/admission/extended_resources.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"
#include "unprivileged-agent/kube/quantity.h"

namespace drawbridge {
namespace {

// Each costs a lookup, and no node could serve so many.
constexpr size_t kMaxClaimsOfPod = 256;

std::optional<int64_t> CpuAt(const Json& holder, absl::string_view path) {
  const std::optional<Quantity> quantity = ParseQuantity(JsonAt(holder, path));
  return quantity ? std::optional(quantity->millis) : std::nullopt;
}

class PodResolver {
 public:
  PodResolver(const Json& object, const PodPlace& place, const CpuRules& rules,
              ObjectSource* objects, Verdict* verdict)
      : object_(object),
        spec_(JsonAt(object, place.spec_path)),
        place_(place),
        rules_(rules),
        objects_(objects),
        verdict_(verdict) {}

  absl::StatusOr<PodCpus> Run() {
    const Json::array_t& entries = ListAt(spec_, "resourceClaims");
    const std::string path = place_.spec_path + ".resourceClaims";
    if (entries.size() > kMaxClaimsOfPod)
      verdict_->denials.Add(
          path, absl::StrCat("more than ", kMaxClaimsOfPod, " claims"));
    if (!rules_.is_on || entries.size() > kMaxClaimsOfPod) return pod_;
    for (size_t i = 0; i < entries.size(); ++i)
      RETURN_IF_ERROR(AddEntry(entries[i], ItemPath(path, i)));
    RETURN_IF_ERROR(AddExtendedResources());
    if (entries.empty() && pod_.claimed.empty()) return pod_;
    ASSIGN_OR_RETURN(pod_.is_counted, IsCountedByScheduler());
    FindDefaultRequests();
    for (const std::string list : {"initContainers", "containers"}) {
      const Json::array_t& containers = ListAt(spec_, list);
      for (size_t i = 0; i < containers.size(); ++i)
        AddContainer(containers[i],
                     ItemPath(absl::StrCat(place_.spec_path, ".", list), i),
                     list == "initContainers");
    }
    pod_.pod_request = PodLevelRequest();
    return pod_;
  }

 private:
  // Once the pod is stored, its status names the claim that a template gave it.
  std::string ClaimName(const Json& entry) const {
    for (const Json& status : ListAt(object_, "status.resourceClaimStatuses")) {
      if (place_.stage != Stage::kCreate &&
          TextAt(status, "name") == TextAt(entry, "name"))
        return TextAt(status, "resourceClaimName");
    }
    return TextAt(entry, "resourceClaimName");
  }

  absl::Status AddEntry(const Json& entry, const std::string& path) {
    const std::string claim_name = ClaimName(entry);
    const std::string kind =
        claim_name.empty() ? "ResourceClaimTemplate" : "ResourceClaim";
    const std::string name = claim_name.empty()
                                 ? TextAt(entry, "resourceClaimTemplateName")
                                 : claim_name;
    const std::string subject = absl::StrCat(kind, " ", Quoted(name));
    const absl::StatusOr<Json> claim =
        objects_->Find(kind, place_.name_space, name);
    if (absl::IsNotFound(claim.status())) {
      missing_entries_.insert(TextAt(entry, "name"));
      if (rules_.denies_missing_claims && place_.stage == Stage::kCreate) {
        verdict_->denials.Add(
            path, absl::StrCat("there is no ", subject, "; create it first"));
      } else {
        verdict_->warnings.Add(
            path, absl::StrCat(
                      "there is no ", subject,
                      " yet, so any CPUs in it are checked only on the node"));
      }
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(claim.status());

    Verdict of_claim;
    ASSIGN_OR_RETURN(const CpuRequests requests,
                     CheckClaim(*claim, rules_, objects_, &of_claim));
    verdict_->denials.AddAll(of_claim.denials, path, subject);
    if (requests.empty()) return absl::OkStatus();
    if (!claim_name.empty() && !claim_names_.insert(claim_name).second) {
      verdict_->denials.Add(
          path, absl::StrCat("another entry also names the ", subject,
                             ", whose CPUs can be held only once"));
      missing_entries_.insert(TextAt(entry, "name"));
      return absl::OkStatus();
    }
    for (const auto& [request, size] : requests) {
      by_entry_[TextAt(entry, "name")].push_back(pod_.claimed.size());
      pod_.claimed.push_back({.path = path,
                              .request = request,
                              .size = size,
                              .is_from_template = claim_name.empty()});
    }
    return place_.stage == Stage::kCreate
               ? CheckReservations(*claim, subject, path)
               : absl::OkStatus();
  }

  absl::StatusOr<ExtendedClaim> ExtendedClaimOfPod() const {
    return place_.stage == Stage::kCreate ||
                   JsonAt(object_, "status.extendedResourceClaimStatus")
                       .is_null()
               ? PredictExtendedClaim(spec_, objects_)
               : FindExtendedClaim(object_, place_.name_space, objects_);
  }

  absl::Status AddExtendedResources() {
    constexpr char kClaim[] = "the claim for the extended resources";
    ASSIGN_OR_RETURN(ExtendedClaim claim, ExtendedClaimOfPod());
    Verdict of_claim;
    ASSIGN_OR_RETURN(const CpuRequests requests,
                     CheckClaim(claim.object, rules_, objects_, &of_claim));
    if (requests.empty()) {
      verdict_->denials.AddAll(of_claim.denials, place_.spec_path, kClaim);
      return absl::OkStatus();
    }
    std::string path;
    for (const auto& [request, size] : requests) {
      const ExtendedClaim::Holder& holder = claim.holders[request];
      const std::string container =
          absl::StrCat(place_.spec_path, ".", holder.container);
      path = absl::StrCat(container, ".resources.limits.", holder.resource);
      pod_.claimed.push_back({.path = path,
                              .request = holder.resource,
                              .size = size,
                              .holder = container,
                              .is_from_template = true});
    }
    claim_names_.insert(TextAt(claim.object, "metadata.name"));
    if (rules_.is_native)
      verdict_->warnings.Add(
          path,
          "with cpu.nodeAllocatable, Kubernetes 1.37.2 cannot bind a pod that "
          "gets CPUs this way; use a claim");
    if (rules_.mode == kGroupedMode && !rules_.gives_whole_groups) {
      verdict_->denials.Add(
          path,
          "in the mode grouped, an extended resource would take whole groups "
          "of CPUs; use a claim that gives a capacity");
    } else {
      verdict_->denials.AddAll(of_claim.denials, path, kClaim);
    }
    return absl::OkStatus();
  }

  // A cluster without the gate drops the mapping from the slices. Once a pod is
  // bound, its status tells what the scheduler has counted.
  absl::StatusOr<bool> IsCountedByScheduler() const {
    if (!rules_.is_native) return false;
    if (place_.stage == Stage::kCreate || TextAt(spec_, "nodeName").empty())
      return objects_->HasCpuMapping(rules_.driver);
    const Json::array_t& counted =
        ListAt(object_, "status.nodeAllocatableResourceClaimStatuses");
    return std::ranges::all_of(claim_names_, [&](const std::string& name) {
      return std::ranges::any_of(counted, [&](const Json& status) {
        return TextAt(status, "resourceClaimName") == name;
      });
    });
  }

  absl::Status CheckReservations(const Json& claim, const std::string& subject,
                                 const std::string& path) {
    for (const Json& consumer : ListAt(claim, "status.reservedFor")) {
      if (TextAt(consumer, "resource") == "podgroups")
        verdict_->warnings.Add(
            path, absl::StrCat("the CPUs of the ", subject,
                               " serve one pod of the PodGroup ",
                               Quoted(TextAt(consumer, "name")), " at a time"));
      if (TextAt(consumer, "resource") != "pods" ||
          TextAt(consumer, "uid") == TextAt(object_, "metadata.uid"))
        continue;
      const absl::StatusOr<Json> other =
          objects_->Find("Pod", place_.name_space, TextAt(consumer, "name"));
      if (!absl::IsNotFound(other.status())) RETURN_IF_ERROR(other.status());
      const std::string problem =
          absl::StrCat("the CPUs of the ", subject, " are held by the pod ",
                       Quoted(TextAt(consumer, "name")));
      if (other.ok() &&
          TextAt(*other, "metadata.uid") == TextAt(consumer, "uid") &&
          !HasEndedOrIsEnding(*other)) {
        verdict_->denials.Add(
            path,
            problem + "; give each pod a claim of its own, from a template");
        break;
      }
      verdict_->warnings.Add(
          path, problem + ", which is ending; this pod waits for them");
    }
    return absl::OkStatus();
  }

  // As in "LimitRanger plugin set: cpu, memory request for container a; ...".
  void FindDefaultRequests() {
    const std::vector<std::string> notes =
        absl::StrSplit(TextOfKey(object_, "metadata.annotations",
                                 "kubernetes.io/limit-ranger"),
                       ';', absl::SkipEmpty());
    for (const std::string& note : notes) {
      const size_t request = note.find(" request for ");
      if (request != std::string::npos &&
          GlobMatches("* cpu[, ]*", note.substr(0, request + 1)))
        with_default_request_.insert(note.substr(note.rfind(' ') + 1));
    }
  }

  void AddContainer(const Json& container, const std::string& path,
                    bool is_init) {
    ContainerCpus& cpus = pod_.containers.emplace_back(ContainerCpus{
        .path = path, .request = CpuAt(container, "resources.requests.cpu")});
    if (!cpus.request) cpus.request = CpuAt(container, "resources.limits.cpu");
    cpus.has_default_request =
        with_default_request_.contains(TextAt(container, "name"));
    if (const Json& written = JsonAt(container, "resources.requests.cpu");
        !written.is_null() && !ParseQuantity(written))
      verdict_->denials.Add(
          path + ".resources.requests.cpu",
          DumpJson(written).substr(0, 100) + " is not a quantity");
    cpus.is_init = is_init && !IsSidecar(container);

    for (const ClaimedCpus& extended : pod_.claimed) {
      if (extended.holder != path) continue;
      cpus.is_holder = true;
      cpus.own.Add(extended.size);
    }
    const Json::array_t& references = ListAt(container, "resources.claims");
    for (size_t i = 0; i < references.size(); ++i) {
      cpus.may_hold_more |=
          missing_entries_.contains(TextAt(references[i], "name"));
      const std::string request = TextAt(references[i], "request");
      for (const size_t index : by_entry_[TextAt(references[i], "name")]) {
        ClaimedCpus& claimed = pod_.claimed[index];
        if ((!request.empty() &&
             request.substr(0, request.find('/')) != claimed.request) ||
            claimed.holder == path)
          continue;
        if (!claimed.holder.empty())
          verdict_->denials.Add(
              ItemPath(path + ".resources.claims", i),
              absl::StrCat(claimed.holder,
                           " already holds the CPUs of the request ",
                           Quoted(claimed.request),
                           "; give each container a request of its own"));
        claimed.holder = path;
        cpus.is_holder = true;
        cpus.own.Add(claimed.size);
      }
    }

    const Json::array_t& variables = ListAt(container, "env");
    for (size_t i = 0; i < variables.size(); ++i) {
      const std::string name = TextAt(variables[i], "name");
      if (name.starts_with("DRA_CPUSET_") ||
          name.starts_with("DRAWBRIDGE_CPU_"))
        verdict_->denials.Add(ItemPath(path + ".env", i) + ".name",
                              Quoted(name) + " is the CPU driver's to set");
    }
  }

  // Where the pod has limits, the API server derives a request that is missing.
  std::optional<int64_t> PodLevelRequest() const {
    if (const std::optional<int64_t> request =
            CpuAt(spec_, "resources.requests.cpu"))
      return request;
    if (JsonAt(spec_, "resources.limits").empty()) return std::nullopt;
    if (std::ranges::any_of(pod_.containers,
                            [](const ContainerCpus& container) {
                              return container.request.has_value();
                            }))
      return pod_.OrdinaryRequest(/*with_holders=*/true);
    return CpuAt(spec_, "resources.limits.cpu");
  }

  const Json& object_;
  const Json& spec_;
  const PodPlace& place_;
  const CpuRules& rules_;
  ObjectSource* objects_;
  Verdict* verdict_;
  PodCpus pod_;
  // By the name of the pod's entry: indexes into pod_.claimed.
  std::map<std::string, std::vector<size_t>> by_entry_;
  std::set<std::string> missing_entries_;
  // Of the claims that have CPUs.
  std::set<std::string> claim_names_;
  std::set<std::string> with_default_request_;
};

}  // namespace

int64_t PodCpus::OrdinaryRequest(bool with_holders) const {
  int64_t running = 0;
  int64_t init_peak = 0;
  for (const ContainerCpus& container : containers) {
    const int64_t request = container.is_holder && !with_holders
                                ? 0
                                : container.request.value_or(0);
    if (container.is_init) {
      init_peak = std::max(init_peak, running + request);
    } else {
      running += request;
    }
  }
  return std::max(running, init_peak);
}

absl::StatusOr<PodCpus> ResolvePod(const Json& object, const PodPlace& place,
                                   const CpuRules& rules, ObjectSource* objects,
                                   Verdict* verdict) {
  return PodResolver(object, place, rules, objects, verdict).Run();
}

}  // namespace drawbridge
