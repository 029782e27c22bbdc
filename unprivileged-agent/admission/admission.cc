#include "unprivileged-agent/admission/admission.h"

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/admission/claim_rules.h"
#include "unprivileged-agent/admission/cpu_rules.h"
#include "unprivileged-agent/admission/extended_resources.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/admission/pod_rules.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

// Each can cost lookups.
constexpr size_t kMaxPodSpecs = 64;
// Far above any field's name.
constexpr size_t kMaxKeySize = 256;

// Finds them by their shape, which also serves for other projects' kinds. Stops
// at one more than the limit. `path` ends as it began.
void FindPodSpecs(const Json& value, std::string* path,
                  std::vector<std::string>* paths) {
  if (!value.is_structured() || paths->size() > kMaxPodSpecs) return;
  if (value.contains("containers") &&
      (value.contains("resourceClaims") || HasExtendedResources(value))) {
    paths->push_back(*path);
    return;
  }
  const size_t size = path->size();
  for (const auto& entry : value.items()) {
    if (entry.key().size() > kMaxKeySize) continue;
    absl::StrAppend(path, value.is_array() ? "[" : ".", entry.key(),
                    value.is_array() ? "]" : "");
    FindPodSpecs(entry.value(), path, paths);
    path->resize(size);
  }
}

std::vector<std::string> PodSpecsOf(const Json& object) {
  std::vector<std::string> paths;
  for (std::string part : {"spec", "template"})
    FindPodSpecs(JsonAt(object, part), &part, &paths);
  return paths;
}

}  // namespace

void Admission::CheckOpaqueConfigs(const Json& object, const std::string& path,
                                   Verdict* verdict) const {
  const Json::array_t& entries = ListAt(object, path);
  for (size_t i = 0; i < entries.size(); ++i) {
    for (const std::unique_ptr<DeviceFamily>& family : families_) {
      if (TextAt(entries[i], "opaque.driver") != family->driver_name())
        continue;
      v1::DeviceGrant unused;
      family->ReadConfig(JsonAt(entries[i], "opaque.parameters"),
                         ItemPath(path, i) + ".opaque.parameters", &unused,
                         &verdict->denials);
    }
  }
}

bool Admission::HasRulesFor(const Json& object) {
  const std::set<std::string> kinds = {"DiscoveryConfiguration", "DeviceClass",
                                       "ResourceClaim",
                                       "ResourceClaimTemplate"};
  return kinds.contains(TextAt(object, "kind")) || !PodSpecsOf(object).empty();
}

absl::Status Admission::Check(const Json& object, const std::string& name_space,
                              ObjectSource* objects, Verdict* verdict) const {
  const std::string kind = TextAt(object, "kind");
  if (kind == "DiscoveryConfiguration") {
    ReadConfiguration(object, &verdict->denials);
    return absl::OkStatus();
  }
  if (kind == "DeviceClass") {
    CheckOpaqueConfigs(object, "spec.config", verdict);
    CheckCpuClass(object, rules_, verdict);
    return absl::OkStatus();
  }
  if (kind == "ResourceClaim" || kind == "ResourceClaimTemplate") {
    CheckOpaqueConfigs(object,
                       kind == "ResourceClaim" ? "spec.devices.config"
                                               : "spec.spec.devices.config",
                       verdict);
    return CheckClaim(object, rules_, objects, verdict).status();
  }
  const std::vector<std::string> paths = PodSpecsOf(object);
  if (paths.size() > kMaxPodSpecs) {
    verdict->denials.Add("spec", absl::StrCat("more than ", kMaxPodSpecs,
                                              " pod templates with claims"));
    return absl::OkStatus();
  }
  for (const std::string& path : paths)
    RETURN_IF_ERROR(CheckPod(object,
                             {.name_space = name_space, .spec_path = path},
                             rules_, objects, verdict));
  return absl::OkStatus();
}

}  // namespace drawbridge
