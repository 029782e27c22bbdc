#include "unprivileged-agent/claims/allocation.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr int kNoteFormatVersion = 1;

std::vector<Json> ConfigsFor(const AllocatedDevice& device,
                             const Json::array_t& entries,
                             const std::string& driver) {
  std::vector<Json> configs;
  for (const char* source : {"FromClass", "FromClaim"}) {
    for (const Json& entry : entries) {
      if (TextAt(entry, "source") != source ||
          TextAt(entry, "opaque.driver") != driver)
        continue;
      const Json::array_t& requests = ListAt(entry, "requests");
      if (requests.empty() ||
          std::ranges::any_of(requests, [&](const Json& request) {
            return request == device.request || request == device.MainRequest();
          })) {
        configs.push_back(JsonAt(entry, "opaque.parameters"));
      }
    }
  }
  return configs;
}

// An allocation result and a note spell a device alike.
AllocatedDevice ReadDevice(const Json& entry) {
  return {.request = TextAt(entry, "request"),
          .pool = TextAt(entry, "pool"),
          .name = TextAt(entry, "device"),
          .share_id = TextAt(entry, "shareID"),
          .admin_access = JsonAt(entry, "adminAccess") == true,
          .consumed_capacity = JsonAt(entry, "consumedCapacity")};
}

}  // namespace

std::string ClaimPath(const ObjectRef& claim) {
  return absl::StrCat(kResourceApi, "/namespaces/", UrlEscape(claim.name_space),
                      "/resourceclaims/", UrlEscape(claim.name));
}

absl::StatusOr<Allocation> ReadAllocation(const Json& claim,
                                          const ObjectRef& expected,
                                          const std::string& driver) {
  if (TextAt(claim, "metadata.uid") != expected.uid)
    return absl::FailedPreconditionError(
        "the claim has been replaced by another of the same name");
  if (JsonAt(claim, "status.allocation").is_null())
    return absl::FailedPreconditionError("the claim is not allocated");
  Allocation allocation{.claim = expected, .object = claim};
  for (const Json& consumer : ListAt(claim, "status.reservedFor")) {
    if (TextAt(consumer, "resource") == "pods" &&
        TextAt(consumer, "apiGroup").empty()) {
      allocation.pods.push_back({expected.name_space, TextAt(consumer, "name"),
                                 TextAt(consumer, "uid")});
    }
  }
  for (const Json& result :
       ListAt(claim, "status.allocation.devices.results")) {
    if (TextAt(result, "driver") != driver) continue;
    AllocatedDevice& device =
        allocation.devices.emplace_back(ReadDevice(result));
    device.configs = ConfigsFor(
        device, ListAt(claim, "status.allocation.devices.config"), driver);
  }
  return allocation;
}

std::string ToGrantNote(const Allocation& allocation) {
  Json note = {{"formatVersion", kNoteFormatVersion},
               {"namespace", allocation.claim.name_space},
               {"name", allocation.claim.name},
               {"uid", allocation.claim.uid}};
  for (const ObjectRef& pod : allocation.pods)
    note["pods"].push_back({{"name", pod.name}, {"uid", pod.uid}});
  for (const AllocatedDevice& device : allocation.devices) {
    if (!device.admin_access)
      note["devices"].push_back({{"pool", device.pool},
                                 {"device", device.name},
                                 {"shareID", device.share_id}});
  }
  return DumpJson(note);
}

absl::StatusOr<Allocation> FromGrantNote(const std::string& note) {
  ASSIGN_OR_RETURN(const Json json, ParseJson(note));
  if (NumberAt(json, "formatVersion") != kNoteFormatVersion)
    return absl::InvalidArgumentError("a grant's note is in an unknown format");
  Allocation allocation{.claim = {TextAt(json, "namespace"),
                                  TextAt(json, "name"), TextAt(json, "uid")}};
  for (const Json& pod : ListAt(json, "pods"))
    allocation.pods.push_back(
        {allocation.claim.name_space, TextAt(pod, "name"), TextAt(pod, "uid")});
  for (const Json& device : ListAt(json, "devices"))
    allocation.devices.push_back(ReadDevice(device));
  return allocation;
}

}  // namespace drawbridge
