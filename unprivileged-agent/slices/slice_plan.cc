#include "unprivileged-agent/slices/slice_plan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {
namespace {

// Devices by their places in the pool's order, in slices by number.
using Layout = std::map<int, std::map<size_t, Json>>;

std::string SliceName(const Pool& pool, int number) {
  // The rest of the 253 characters are for the driver and the number.
  constexpr size_t kMaxNodePart = 170;
  const std::string node = pool.node_name.size() <= kMaxNodePart
                               ? pool.node_name
                               : ValidDeviceName(pool.node_name);
  return absl::StrFormat("%s-%s-%03d", node, pool.driver, number);
}

// The server stamps taints, and restarts tolerations if a stamp is lost.
Json WithTaintTimes(Json device, const Json& old) {
  if (!device.contains("taints")) return device;
  for (Json& taint : device["taints"]) {
    for (const Json& old_taint : ListAt(old, "taints")) {
      if (TextAt(old_taint, "key") == TextAt(taint, "key") &&
          old_taint.contains("timeAdded"))
        taint["timeAdded"] = old_taint["timeAdded"];
    }
  }
  return device;
}

bool IsAdvanced(const Json& device) {
  const Json& attributes = JsonAt(device, "attributes");
  return device.contains("taints") ||
         std::ranges::any_of(attributes, [](const Json& value) {
           return value.contains("ints") || value.contains("strings");
         });
}

Layout LayOut(const Pool& pool, const std::vector<Json>& devices,
              const SlicesByName& existing) {
  const size_t limit = std::ranges::any_of(devices, IsAdvanced)
                           ? kMaxDevicesPerAdvancedSlice
                           : kMaxDevicesPerSlice;
  std::map<std::string, size_t> unplaced;
  for (size_t i = 0; i < devices.size(); ++i)
    unplaced[TextAt(devices[i], "name")] = i;

  Layout layout;
  for (const auto& [name, slice] : existing) {
    int number = 0;
    if (!absl::SimpleAtoi(name.substr(name.rfind('-') + 1), &number) ||
        name != SliceName(pool, number))
      continue;
    for (const Json& old : ListAt(slice, "spec.devices")) {
      auto found = unplaced.find(TextAt(old, "name"));
      if (found == unplaced.end() || layout[number].size() == limit) continue;
      layout[number][found->second] =
          WithTaintTimes(devices[found->second], old);
      unplaced.erase(found);
    }
  }
  int number = 0;
  for (const auto& [name, place] : unplaced) {
    while (layout[number].size() == limit) ++number;
    layout[number][place] = devices[place];
  }
  // An empty slice says that the driver is there and has nothing.
  if (layout.empty()) layout[0];
  return layout;
}

Json MakeSlice(const Pool& pool, int number,
               const std::map<size_t, Json>& devices) {
  Json slice = {{"apiVersion", "resource.k8s.io/v1"},
                {"kind", "ResourceSlice"},
                {"metadata", {{"name", SliceName(pool, number)}}},
                {"spec",
                 {{"driver", pool.driver},
                  {"nodeName", pool.node_name},
                  {"devices", Json::array()}}}};
  slice["metadata"]["labels"][kManagedLabel] = "node";
  if (!pool.node_uid.empty()) {
    Json owner = OwnedByNode(pool.node_name, pool.node_uid);
    owner["controller"] = true;
    slice["metadata"]["ownerReferences"].push_back(owner);
  }
  for (const auto& [place, device] : devices)
    slice["spec"]["devices"].push_back(device);
  return slice;
}

bool HaveSameContents(const Json& a, const Json& b) {
  for (const char* key :
       {kHostHelperAnnotation, kQuotaAnnotation, kNoDevicesAnnotation}) {
    if (TextOfKey(a, "metadata.annotations", key) !=
        TextOfKey(b, "metadata.annotations", key))
      return false;
  }
  return ListAt(a, "spec.devices") == ListAt(b, "spec.devices") &&
         ListAt(a, "metadata.ownerReferences") ==
             ListAt(b, "metadata.ownerReferences");
}

}  // namespace

SlicePlan PlanSlices(const Pool& pool, const std::vector<Json>& devices,
                     const SlicesByName& existing, int64_t last_generation) {
  SlicesByName wanted;
  for (const auto& [number, members] : LayOut(pool, devices, existing))
    wanted[SliceName(pool, number)] = MakeSlice(pool, number, members);
  if (!pool.annotations.empty())
    wanted.begin()->second["metadata"]["annotations"] = pool.annotations;

  SlicePlan plan{.generation = last_generation};
  std::set<std::string> unchanged;
  for (const auto& [name, slice] : existing) {
    plan.generation =
        std::max(plan.generation, NumberAt(slice, "spec.pool.generation"));
    if (!wanted.contains(name)) {
      plan.to_delete.push_back(name);
    } else if (HaveSameContents(slice, wanted[name])) {
      unchanged.insert(name);
    }
  }
  Json pool_spec = {{"name", pool.node_name},
                    {"generation", plan.generation},
                    {"resourceSliceCount", wanted.size()}};
  const bool is_whole = plan.to_delete.empty() &&
                        existing.size() == wanted.size() &&
                        std::ranges::all_of(existing, [&](const auto& entry) {
                          return JsonAt(entry.second, "spec.pool") == pool_spec;
                        });
  if (!is_whole || unchanged.size() + 1 < wanted.size()) {
    pool_spec["generation"] = ++plan.generation;
    unchanged.clear();
  }
  for (auto& [name, slice] : wanted) {
    if (unchanged.contains(name)) continue;
    slice["spec"]["pool"] = pool_spec;
    if (existing.contains(name))
      slice["metadata"]["resourceVersion"] =
          TextAt(existing.at(name), "metadata.resourceVersion");
    plan.to_write.push_back(std::move(slice));
  }
  return plan;
}

}  // namespace drawbridge
