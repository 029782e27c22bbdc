// What one driver needs to know of a ResourceClaim.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_ALLOCATION_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_ALLOCATION_H_

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

struct ObjectRef {
  std::string name_space;
  std::string name;
  std::string uid;
};

struct AllocatedDevice {
  // REQUEST or REQUEST/SUBREQUEST.
  std::string request;
  std::string pool;
  std::string name;
  std::string share_id;
  // An observer, which gets nothing and changes nothing.
  bool admin_access = false;
  // The opaque parameters that apply, weakest first.
  std::vector<Json> configs;
  // Quantities by name, for a device that many claims share.
  Json consumed_capacity;

  // The request as a container names it.
  std::string MainRequest() const {
    return request.substr(0, request.find('/'));
  }
};

struct Allocation {
  ObjectRef claim;
  std::vector<ObjectRef> pods;
  std::vector<AllocatedDevice> devices;
  // The whole ResourceClaim. A note does not have it.
  Json object;
};

std::string ClaimPath(const ObjectRef& claim);

std::string PodPath(const ObjectRef& pod);

// The pods that a ResourceClaim is reserved for by name. See also FindUsers.
std::vector<ObjectRef> PodsOfClaim(const Json& claim);

// Null if the claim is certainly gone, or has been replaced by another of its
// name.
absl::StatusOr<Json> FindClaim(ApiClient* api, const ObjectRef& claim);

// `driver`'s part of `claim`, which must be the very object that `expected`
// means.
absl::StatusOr<Allocation> ReadAllocation(const Json& claim,
                                          const ObjectRef& expected,
                                          const std::string& driver);

// Whether the ResourceClaim `claim` has every device of `granted`.
bool IsStillAllocated(const Allocation& granted, const Json& claim);

// The note that goes with a grant, so that the agent need keep no record of its
// own. It holds only what status and events need.
std::string ToGrantNote(const Allocation& allocation);
absl::StatusOr<Allocation> FromGrantNote(const std::string& note);

// The fields that name a device in a claim's status.devices.
Json StatusKeyOf(const AllocatedDevice& device, const std::string& driver);

// To be applied to the claim's status.
Json ClaimWithStatus(const ObjectRef& claim, const Json& devices);

// Why one of these drivers cannot give a device of the ResourceClaim; unset if
// none says so.
std::optional<std::string> WhyUnavailable(const Json& claim,
                                          const std::set<std::string>& drivers);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_ALLOCATION_H_
