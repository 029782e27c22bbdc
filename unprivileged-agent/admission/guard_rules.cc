#include "unprivileged-agent/admission/guard_rules.h"

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "rules/pod_guard.h"
#include "settings/yaml_reader.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/admission/pod_claims.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

// `list` is YAML. One that the runtime cannot read stays, since it refuses the
// container.
std::string WithOurPlugin(const std::string& list) {
  const absl::StatusOr<std::vector<YAML::Node>> documents =
      ParseYamlDocuments(list, kRequiredPluginsAnnotation);
  if (!documents.ok() ||
      (!documents->empty() && !documents->front().IsSequence()))
    return list;
  Json names = Json::array();
  for (const YAML::Node& name :
       documents->empty() ? YAML::Node() : documents->front()) {
    if (name.Scalar() == kNriPluginName) return list;
    names.push_back(name.Scalar());
  }
  names.push_back(kNriPluginName);
  return DumpJson(names);
}

}  // namespace

absl::StatusOr<PodGuard> GuardPod(const Json& pod,
                                  const std::string& name_space,
                                  const std::set<std::string>& drivers,
                                  ObjectSource* objects) {
  ASSIGN_OR_RETURN(const std::vector<PodClaim> claims,
                   ClaimsFor(drivers, pod, name_space, objects));
  PodGuard guard;
  if (claims.empty()) return guard;
  std::set<std::string> shared;
  for (const PodClaim& claim : claims) {
    if (claim.name.empty()) continue;
    shared.insert(claim.name);
    // A claim keeps its devices while any pod has it. So the pod that replaces
    // another would get the same ones, unless it comes after the last has gone.
    if (!ControllerOf(pod).is_null() && WhyUnavailable(claim.object, drivers) &&
        !PodsOfClaim(claim.object).empty())
      guard.refusal =
          absl::StrCat("the ResourceClaim ", Quoted(claim.name),
                       " has a device that is unavailable, and gets another "
                       "once its last pod has gone; try again in a moment");
  }

  const Json& before = JsonAt(pod, "metadata.annotations");
  Json annotations = before.is_object() ? before : Json::object();
  annotations.emplace(kRequiredPluginsAnnotation, "");
  // One for the pod or for a container takes the place of the plain one.
  for (const auto& entry : annotations.items()) {
    if (entry.key().substr(0, entry.key().find('/')) ==
        kRequiredPluginsAnnotation)
      entry.value() = WithOurPlugin(TextAt(entry.value(), ""));
  }
  annotations.erase(kSharedClaimsAnnotation);
  if (!shared.empty())
    annotations[kSharedClaimsAnnotation] = absl::StrJoin(shared, ",");
  if (annotations != before)
    guard.patch.push_back({{"op", "add"},
                           {"path", "/metadata/annotations"},
                           {"value", annotations}});
  return guard;
}

}  // namespace drawbridge
