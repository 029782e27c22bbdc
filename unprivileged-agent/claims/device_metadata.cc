#include "unprivileged-agent/claims/device_metadata.h"

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

absl::Status AddMetadataFiles(const Allocation& allocation,
                              const std::string& driver,
                              const PublishedDevice& published,
                              v1::GrantRequest* request) {
  const ObjectRef& claim = allocation.claim;
  Json object = {{"kind", "DeviceMetadata"},
                 {"metadata",
                  {{"name", claim.name},
                   {"namespace", claim.name_space},
                   {"uid", claim.uid},
                   {"generation", 0}}}};
  std::string folder = "resourceclaims/" + claim.name;
  if (const std::string entry =
          TextOfKey(allocation.object, "metadata.annotations",
                    "resource.kubernetes.io/pod-claim-name");
      IsDnsLabel(entry)) {
    object["podClaimName"] = entry;
    folder = "resourceclaimtemplates/" + entry;
  }

  struct Request {
    v1::MetadataFile* file = nullptr;
    Json json;
  };
  std::map<std::string, Request> requests;
  uint32_t number = 0;
  for (const AllocatedDevice& device : allocation.devices) {
    if (device.admin_access) continue;
    Json entry = {
        {"driver", driver}, {"pool", device.pool}, {"name", device.name}};
    ASSIGN_OR_RETURN(const Json in_slice, published(device.pool, device.name));
    if (in_slice.contains("attributes"))
      entry["attributes"] = in_slice["attributes"];
    if (request->key().family() == v1::FAMILY_NET)
      entry["networkData"] = absl::StrCat(number);
    auto& [file, json] = requests[device.MainRequest()];
    if (file == nullptr) file = request->add_metadata_files();
    file->add_devices(number++);
    json["name"] = device.request;
    json["devices"].push_back(entry);
  }
  for (const auto& [name, one] : requests) {
    object["requests"] = Json::array({one.json});
    one.file->set_path(
        absl::StrCat(folder, "/", name, "/", driver, "-metadata.json"));
    one.file->set_json(DumpJson(object));
  }
  return absl::OkStatus();
}

}  // namespace drawbridge
