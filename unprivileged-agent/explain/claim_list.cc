#include "unprivileged-agent/explain/claim_list.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "unprivileged-agent/kube/claim_references.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {
namespace {

// A claim's status has an entry for each share of a device.
Json StatusOf(const Json& claim, const Json& result) {
  for (const Json& status : ListAt(claim, "status.devices")) {
    if (std::ranges::all_of(std::array{"driver", "pool", "device", "shareID"},
                            [&](const char* key) {
                              return TextAt(status, key) == TextAt(result, key);
                            }))
      return status;
  }
  return nullptr;
}

Json DevicesOf(const Json& claim) {
  Json devices = Json::array();
  for (const Json& result :
       ListAt(claim, "status.allocation.devices.results")) {
    const Json status = StatusOf(claim, result);
    const std::string reason = TextAt(ConditionOf(status, "Ready"), "reason");
    devices.push_back(
        {{"request", TextAt(result, "request")},
         {"driver", TextAt(result, "driver")},
         {"pool", TextAt(result, "pool")},
         {"device", TextAt(result, "device")},
         {"interface", TextAt(status, "networkData.interfaceName")},
         {"addresses", ListAt(status, "networkData.ips")},
         {"cpus", TextAt(status, "data.cpuset")},
         {"state", reason.empty() ? "Allocated" : reason}});
  }
  return devices;
}

// Empty unless the allocation is for one node.
std::string NodeOf(const Json& claim) {
  const Json& names = JsonAt(claim,
                             "status.allocation.nodeSelector.nodeSelectorTerms["
                             "0].matchFields[0].values");
  return names.size() == 1 ? TextAt(names, "[0]") : "";
}

}  // namespace

Json TrimPodForClaimList(const Json& pod) {
  Json trimmed = Json::object();
  for (const auto& [part, field] :
       std::initializer_list<std::pair<const char*, const char*>>{
           {"metadata", "namespace"},
           {"metadata", "name"},
           {"spec", "nodeName"},
           {"spec", "resourceClaims"},
           {"status", "phase"},
           {"status", "resourceClaimStatuses"},
           {"status", "extendedResourceClaimStatus"}})
    trimmed[part][field] = JsonAt(JsonAt(pod, part), field);
  return trimmed;
}

std::vector<Json> ListClaims(const std::vector<Json>& claims,
                             const std::vector<Json>& pods) {
  // By a claim's namespace and name: the node of each of its pods.
  std::map<std::pair<std::string, std::string>,
           std::map<std::string, std::string>>
      users;
  for (const Json& pod : pods) {
    if (HasEnded(pod)) continue;
    for (const ClaimReference& reference : ClaimReferencesOf(pod))
      users[{TextAt(pod, "metadata.namespace"), reference.claim_name}]
           [TextAt(pod, "metadata.name")] = TextAt(pod, "spec.nodeName");
  }
  std::vector<Json> entries;
  for (const Json& claim : claims) {
    const std::string name_space = TextAt(claim, "metadata.namespace");
    const std::string name = TextAt(claim, "metadata.name");
    std::map<std::string, std::string>& nodes = users[{name_space, name}];
    for (const Json& user : ListAt(claim, "status.reservedFor")) {
      if (TextAt(user, "resource") == "pods")
        nodes.emplace(TextAt(user, "name"), NodeOf(claim));
    }
    if (nodes.empty()) nodes[""] = NodeOf(claim);
    const bool is_allocated = !JsonAt(claim, "status.allocation").is_null();
    for (const auto& [pod, node] : nodes) {
      // A pod without a node has none of the claim's devices yet.
      const bool waits =
          !pod.empty() && node.empty() &&
          std::ranges::none_of(
              ListAt(claim, "status.reservedFor"),
              [&](const Json& user) { return TextAt(user, "name") == pod; });
      entries.push_back(
          {{"namespace", name_space},
           {"claim", name},
           {"pod", pod},
           {"node", node},
           {"allocated", is_allocated && !waits},
           {"devices", waits ? Json::array() : DevicesOf(claim)}});
    }
  }
  std::ranges::sort(entries, {}, [](const Json& entry) {
    return std::tuple(TextAt(entry, "namespace"), TextAt(entry, "pod").empty(),
                      TextAt(entry, "pod"), TextAt(entry, "claim"));
  });
  return entries;
}

}  // namespace drawbridge
