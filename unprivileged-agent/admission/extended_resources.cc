#include "unprivileged-agent/admission/extended_resources.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"
#include "unprivileged-agent/kube/quantity.h"

namespace drawbridge {

namespace {

// Every class can be asked for under this, and cannot opt out.
constexpr absl::string_view kClassPrefix =
    "deviceclass.resource.kubernetes.io/";

struct Container {
  std::string name;
  std::string path;
  // An init container that is no sidecar.
  bool ends_early = false;
  // By resource.
  std::map<std::string, int64_t> counts;
};

// In the order of their starts.
std::vector<Container> ContainersOf(const Json& spec) {
  std::vector<Container> containers;
  for (const std::string list : {"initContainers", "containers"}) {
    const Json::array_t& entries = ListAt(spec, list);
    for (size_t i = 0; i < entries.size(); ++i) {
      Container& container = containers.emplace_back(Container{
          .name = TextAt(entries[i], "name"),
          .path = ItemPath(list, i),
          .ends_early = list == "initContainers" && !IsSidecar(entries[i])});
      // The API server copies a limit to a request that is missing.
      for (const char* amounts : {"resources.requests", "resources.limits"}) {
        for (const auto& entry : JsonAt(entries[i], amounts).items()) {
          const int64_t count =
              ParseQuantity(entry.value()).value_or(Quantity()).millis / 1000;
          if (absl::StrContains(entry.key(), '/') && count > 0)
            container.counts.emplace(entry.key(),
                                     std::min(count, CpuRange::kUnbounded));
        }
      }
    }
  }
  return containers;
}

// By the resource that each names. Of several classes, the newest serves it.
absl::StatusOr<std::map<std::string, std::string>> NamedClasses(
    ObjectSource* objects) {
  ASSIGN_OR_RETURN(std::vector<Json> classes, objects->DeviceClasses());
  std::ranges::stable_sort(classes, std::greater(), [](const Json& one) {
    return TextAt(one, "metadata.creationTimestamp");
  });
  std::map<std::string, std::string> by_resource;
  for (const Json& one : classes)
    by_resource.emplace(TextAt(one, "spec.extendedResourceName"),
                        TextAt(one, "metadata.name"));
  return by_resource;
}

}  // namespace

bool HasExtendedResources(const Json& spec) {
  return std::ranges::any_of(ContainersOf(spec), [](const Container& one) {
    return !one.counts.empty();
  });
}

absl::StatusOr<ExtendedClaim> PredictExtendedClaim(const Json& spec,
                                                   ObjectSource* objects) {
  ExtendedClaim claim;
  if (!HasExtendedResources(spec)) return claim;
  ASSIGN_OR_RETURN(auto classes, NamedClasses(objects));
  auto add = [&](const Container& holder, const std::string& resource,
                 int64_t count) {
    absl::string_view device_class = resource;
    if (!absl::ConsumePrefix(&device_class, kClassPrefix))
      device_class = classes[resource];
    if (device_class.empty()) return;
    const std::string name = absl::StrCat("request-", claim.holders.size());
    claim.holders[name] = {holder.path, resource};
    claim.object["spec"]["devices"]["requests"].push_back(
        {{"name", name},
         {"exactly",
          {{"deviceClassName", std::string(device_class)}, {"count", count}}}});
  };

  // An init container borrows what the later ones hold. All init containers
  // share one request for the most that any of them then lacks.
  std::map<std::string, int64_t> held_later;
  std::map<std::string, std::pair<int64_t, const Container*>> lacking;
  const std::vector<Container> containers = ContainersOf(spec);
  for (const Container& container : containers | std::views::reverse) {
    for (const auto& [resource, count] : container.counts) {
      if (!container.ends_early) {
        add(container, resource, count);
        held_later[resource] += count;
      } else if (count - held_later[resource] > lacking[resource].first) {
        lacking[resource] = {count - held_later[resource], &container};
      }
    }
  }
  for (const auto& [resource, lack] : lacking) {
    if (lack.first > 0) add(*lack.second, resource, lack.first);
  }
  return claim;
}

absl::StatusOr<ExtendedClaim> FindExtendedClaim(const Json& pod,
                                                const std::string& name_space,
                                                ObjectSource* objects) {
  const Json& status = JsonAt(pod, "status.extendedResourceClaimStatus");
  ExtendedClaim claim;
  ASSIGN_OR_RETURN(claim.object,
                   objects->Find("ResourceClaim", name_space,
                                 TextAt(status, "resourceClaimName")));
  for (const Container& container : ContainersOf(JsonAt(pod, "spec"))) {
    for (const Json& mapping : ListAt(status, "requestMappings")) {
      if (TextAt(mapping, "containerName") == container.name)
        claim.holders[TextAt(mapping, "requestName")] = {
            container.path, TextAt(mapping, "resourceName")};
    }
  }
  return claim;
}

}  // namespace drawbridge
