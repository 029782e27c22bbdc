#include "unprivileged-agent/admission/pod_claims.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <ranges>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "unprivileged-agent/admission/extended_resources.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"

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
      for (const Json& choice : AlternativesOf(request)) {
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
  ASSIGN_OR_RETURN(ExtendedClaim extended,
                   PredictExtendedClaim(JsonAt(pod, "spec"), objects));
  ASSIGN_OR_RETURN(const bool may_serve, judge.MayServe(extended.object));
  if (may_serve) claims.push_back({.object = std::move(extended.object)});
  return claims;
}

}  // namespace drawbridge
