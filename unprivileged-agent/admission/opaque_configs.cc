#include "unprivileged-agent/admission/opaque_configs.h"

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/problems.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

std::string ConfigListPath(const std::string& kind) {
  if (kind == "ResourceClaim") return "spec.devices.config";
  if (kind == "ResourceClaimTemplate") return "spec.spec.devices.config";
  return kind == "DeviceClass" ? "spec.config" : "";
}

}  // namespace

absl::Status CheckOpaqueConfigs(
    const Json& object,
    const std::vector<std::unique_ptr<DeviceFamily>>& families) {
  const std::string path = ConfigListPath(TextAt(object, "kind"));
  const Json::array_t& entries = ListAt(object, path);
  Problems problems;
  for (size_t i = 0; i < entries.size(); ++i) {
    for (const std::unique_ptr<DeviceFamily>& family : families) {
      if (TextAt(entries[i], "opaque.driver") != family->driver_name())
        continue;
      v1::DeviceGrant unused;
      family->ReadConfig(JsonAt(entries[i], "opaque.parameters"),
                         ItemPath(path, i) + ".opaque.parameters", &unused,
                         &problems);
    }
  }
  return problems.ToStatus();
}

}  // namespace drawbridge
