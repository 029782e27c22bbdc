#include "unprivileged-agent/claims/allocation.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"
#include "unprivileged-agent/kube/objects.h"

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

std::string PodPath(const ObjectRef& pod) {
  return absl::StrCat("/api/v1/namespaces/", UrlEscape(pod.name_space),
                      "/pods/", UrlEscape(pod.name));
}

std::vector<ObjectRef> PodsOfClaim(const Json& claim) {
  std::vector<ObjectRef> pods;
  for (const Json& consumer : ListAt(claim, "status.reservedFor")) {
    if (TextAt(consumer, "resource") == "pods" &&
        TextAt(consumer, "apiGroup").empty())
      pods.push_back({TextAt(claim, "metadata.namespace"),
                      TextAt(consumer, "name"), TextAt(consumer, "uid")});
  }
  return pods;
}

absl::StatusOr<Json> FindClaim(ApiClient* api, const ObjectRef& claim) {
  absl::StatusOr<Json> object = api->Get(ClaimPath(claim));
  if (absl::IsNotFound(object.status())) {
    // A proxy with no server behind it answers 404 too, and so does a server
    // without DRA.
    const absl::Status status = RequireResourceApi(api);
    if (!status.ok()) return absl::UnavailableError(status.message());
    return Json();
  }
  if (object.ok() && TextAt(*object, "metadata.uid") != claim.uid)
    return Json();
  return object;
}

absl::StatusOr<Allocation> ReadAllocation(const Json& claim,
                                          const ObjectRef& expected,
                                          const std::string& driver) {
  if (TextAt(claim, "metadata.uid") != expected.uid)
    return absl::FailedPreconditionError(
        "the claim has been replaced by another of the same name");
  if (JsonAt(claim, "status.allocation").is_null())
    return absl::FailedPreconditionError("the claim is not allocated");
  Allocation allocation{
      .claim = expected, .pods = PodsOfClaim(claim), .object = claim};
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

bool IsStillAllocated(const Allocation& granted, const Json& claim) {
  return std::ranges::all_of(
      granted.devices, [&](const AllocatedDevice& device) {
        return std::ranges::any_of(
            ListAt(claim, "status.allocation.devices.results"),
            [&](const Json& result) {
              return TextAt(result, "pool") == device.pool &&
                     TextAt(result, "device") == device.name &&
                     TextAt(result, "shareID") == device.share_id;
            });
      });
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

Json StatusKeyOf(const AllocatedDevice& device, const std::string& driver) {
  Json key = {
      {"driver", driver}, {"pool", device.pool}, {"device", device.name}};
  if (!device.share_id.empty()) key["shareID"] = device.share_id;
  return key;
}

Json ClaimWithStatus(const ObjectRef& claim, const Json& devices) {
  return {{"apiVersion", "resource.k8s.io/v1"},
          {"kind", "ResourceClaim"},
          {"metadata", {{"name", claim.name}, {"uid", claim.uid}}},
          {"status", {{"devices", devices}}}};
}

std::optional<std::string> WhyUnavailable(
    const Json& claim, const std::set<std::string>& drivers) {
  for (const Json& device : ListAt(claim, "status.devices")) {
    if (const Json condition = ConditionOf(device, kUnavailableCondition);
        drivers.contains(TextAt(device, "driver")) &&
        TextAt(condition, "status") == "True")
      return TextAt(condition, "message");
  }
  return std::nullopt;
}

}  // namespace drawbridge
