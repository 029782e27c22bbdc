#include "unprivileged-agent/claims/claim_users.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {

namespace {

// An empty `node_name` means the pods that are not yet bound.
absl::StatusOr<std::vector<ObjectRef>> MembersOn(
    ApiClient* api, const Json& claim, const std::set<std::string>& groups,
    const std::string& node_name) {
  const std::string name_space = TextAt(claim, "metadata.namespace");
  ASSIGN_OR_RETURN(ObjectList pods,
                   api->List({absl::StrCat("/api/v1/namespaces/",
                                           UrlEscape(name_space), "/pods"),
                              "spec.nodeName=" + node_name}));
  std::ranges::stable_sort(pods.items, {}, [](const Json& pod) {
    return TextAt(pod, "metadata.creationTimestamp");
  });
  std::vector<ObjectRef> members;
  for (const Json& pod : pods.items) {
    if (groups.contains(TextAt(pod, "spec.schedulingGroup.podGroupName")) &&
        ClaimsOfPod(pod).contains(TextAt(claim, "metadata.name")) &&
        !HasEnded(pod))
      members.push_back({name_space, TextAt(pod, "metadata.name"),
                         TextAt(pod, "metadata.uid")});
  }
  return members;
}

}  // namespace

std::map<std::string, bool> ClaimsOfPod(const Json& pod) {
  std::set<std::string> named_entries;
  for (const char* list : {"spec.initContainers", "spec.containers"}) {
    for (const Json& container : ListAt(pod, list)) {
      for (const Json& claim : ListAt(container, "resources.claims"))
        named_entries.insert(TextAt(claim, "name"));
    }
  }
  std::map<std::string, bool> claims;
  // The claim that was made from a template is named only in the status.
  for (const char* list :
       {"spec.resourceClaims", "status.resourceClaimStatuses"}) {
    for (const Json& entry : ListAt(pod, list)) {
      const std::string claim = TextAt(entry, "resourceClaimName");
      if (!claim.empty())
        claims[claim] |= named_entries.contains(TextAt(entry, "name"));
    }
  }
  if (const std::string claim =
          TextAt(pod, "status.extendedResourceClaimStatus.resourceClaimName");
      !claim.empty())
    claims[claim] = true;
  return claims;
}

absl::StatusOr<std::vector<ObjectRef>> FindUsers(ApiClient* api,
                                                 const Json& claim,
                                                 const std::string& node_name) {
  std::vector<ObjectRef> users = PodsOfClaim(claim);
  std::set<std::string> groups;
  for (const Json& consumer : ListAt(claim, "status.reservedFor")) {
    if (TextAt(consumer, "resource") == "podgroups" &&
        TextAt(consumer, "apiGroup") == "scheduling.k8s.io")
      groups.insert(TextAt(consumer, "name"));
  }
  if (groups.empty()) return users;
  ASSIGN_OR_RETURN(std::vector<ObjectRef> members,
                   MembersOn(api, claim, groups, node_name));
  if (members.empty()) {
    ASSIGN_OR_RETURN(members, MembersOn(api, claim, groups, ""));
    if (!members.empty()) members.resize(1);
  }
  for (const ObjectRef& member : members) {
    if (std::ranges::count(users, member.uid, &ObjectRef::uid) == 0)
      users.push_back(member);
  }
  return users;
}

}  // namespace drawbridge
