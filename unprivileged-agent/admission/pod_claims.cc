#include "unprivileged-agent/admission/pod_claims.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <ranges>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

// Each costs a lookup. Admission refuses a pod with more.
constexpr size_t kMaxClaims = 256;

class ClassJudge {
 public:
  ClassJudge(const std::set<std::string>& drivers, ObjectSource* objects)
      : drivers_(drivers), objects_(objects) {}

  absl::StatusOr<bool> MayServe(const Json& claim) {
    const Json& devices = JsonAt(claim, JsonAt(claim, "spec.spec").is_null()
                                            ? "spec.devices"
                                            : "spec.spec.devices");
    for (const Json& request : ListAt(devices, "requests")) {
      Json::array_t choices = ListAt(request, "firstAvailable");
      if (choices.empty()) choices.push_back(JsonAt(request, "exactly"));
      for (const Json& choice : choices) {
        const std::string name = TextAt(choice, "deviceClassName");
        if (!verdicts_.contains(name)) {
          ASSIGN_OR_RETURN(verdicts_[name], MayBeOurs(name));
        }
        if (verdicts_[name]) return true;
      }
    }
    return false;
  }

 private:
  absl::StatusOr<bool> MayBeOurs(const std::string& class_name) const {
    if (drivers_.contains(class_name)) return true;
    const absl::StatusOr<Json> found =
        objects_->Find("DeviceClass", "", class_name);
    if (absl::IsNotFound(found.status())) return true;
    RETURN_IF_ERROR(found.status());
    const std::string selectors = DumpJson(JsonAt(*found, "spec.selectors"));
    return !absl::StrContains(selectors, "device.driver") ||
           std::ranges::any_of(drivers_, [&](const std::string& driver) {
             return absl::StrContains(selectors, driver);
           });
  }

  const std::set<std::string>& drivers_;
  ObjectSource* objects_;
  std::map<std::string, bool> verdicts_;
};

// The claim that the scheduler makes for the extended resources that classes
// serve.
absl::StatusOr<Json> ExtendedResourceClaim(const Json& pod,
                                           ObjectSource* objects) {
  std::map<std::string, int64_t> counts;
  for (const char* list : {"spec.initContainers", "spec.containers"}) {
    for (const Json& container : ListAt(pod, list)) {
      // The API server has copied the limits.
      for (const auto& entry :
           JsonAt(container, "resources.requests").items()) {
        int32_t count = 0;
        if (absl::StrContains(entry.key(), '/') &&
            absl::SimpleAtoi(TextAt(entry.value(), ""), &count) && count > 0)
          counts[entry.key()] += count;
      }
    }
  }
  Json claim;
  if (counts.empty()) return claim;
  ASSIGN_OR_RETURN(const std::vector<Json> classes, objects->DeviceClasses());
  for (const Json& device_class : classes) {
    const std::string name = TextAt(device_class, "metadata.name");
    const int64_t count =
        counts[TextAt(device_class, "spec.extendedResourceName")] +
        counts["deviceclass.resource.kubernetes.io/" + name];
    if (count > 0)
      claim["spec"]["devices"]["requests"].push_back(
          {{"exactly", {{"deviceClassName", name}, {"count", count}}}});
  }
  return claim;
}

}  // namespace

absl::StatusOr<std::vector<PodClaim>> ClaimsFor(
    const std::set<std::string>& drivers, const Json& pod,
    const std::string& name_space, ObjectSource* objects) {
  ClassJudge judge(drivers, objects);
  std::vector<PodClaim> claims;
  for (const Json& entry :
       ListAt(pod, "spec.resourceClaims") | std::views::take(kMaxClaims)) {
    PodClaim claim{.name = TextAt(entry, "resourceClaimName")};
    std::string made = claim.name;
    for (const Json& status : ListAt(pod, "status.resourceClaimStatuses")) {
      if (TextAt(status, "name") == TextAt(entry, "name"))
        made = TextAt(status, "resourceClaimName");
    }
    const absl::StatusOr<Json> found =
        made.empty() ? objects->Find("ResourceClaimTemplate", name_space,
                                     TextAt(entry, "resourceClaimTemplateName"))
                     : objects->Find("ResourceClaim", name_space, made);
    if (!absl::IsNotFound(found.status())) {
      ASSIGN_OR_RETURN(claim.object, found);
      ASSIGN_OR_RETURN(const bool may_serve, judge.MayServe(claim.object));
      if (!may_serve) continue;
    }
    claims.push_back(std::move(claim));
  }
  ASSIGN_OR_RETURN(Json extended, ExtendedResourceClaim(pod, objects));
  ASSIGN_OR_RETURN(const bool may_serve, judge.MayServe(extended));
  if (may_serve) claims.push_back({.object = std::move(extended)});
  return claims;
}

}  // namespace drawbridge
