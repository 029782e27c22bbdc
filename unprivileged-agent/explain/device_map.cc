#include "unprivileged-agent/explain/device_map.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/node_affinity.h"

namespace drawbridge {
namespace {

bool Tolerates(const Json& toleration, const Json& taint) {
  for (const char* field : {"key", "effect"}) {
    const std::string wanted = TextAt(toleration, field);
    if (!wanted.empty() && wanted != TextAt(taint, field)) return false;
  }
  const std::string test = TextAt(toleration, "operator");
  return (!test.empty() && test != "Equal") ||
         TextAt(toleration, "value") == TextAt(taint, "value");
}

// `selector` is a NodeSelector, or null for every node.
bool Selects(const Json& selector, const Json& node) {
  Json pod;
  pod["spec"]["affinity"]["nodeAffinity"]
     ["requiredDuringSchedulingIgnoredDuringExecution"] = selector;
  return MayRunOn(pod, node);
}

std::string WhyNot(const Json& pod, const std::vector<const Json*>& claims,
                   const Json& node) {
  if (!MayRunOn(pod, node))
    return "the pod's nodeSelector or affinity rules it out";
  const std::string taint = UntoleratedTaint(ListAt(node, "spec.taints"),
                                             ListAt(pod, "spec.tolerations"));
  if (taint.starts_with("node.kubernetes.io/unschedulable:"))
    return "it is cordoned";
  if (!taint.empty()) return "the pod does not tolerate its taint " + taint;
  for (const Json* claim : claims) {
    if (!Selects(JsonAt(*claim, "status.allocation.nodeSelector"), node))
      return absl::StrCat("the claim ", TextAt(*claim, "metadata.name"),
                          " has its devices elsewhere");
  }
  return "";
}

std::vector<MappedNode> NodesOf(const ClusterView& view) {
  std::vector<MappedNode> nodes;
  if (view.nodes) {
    const std::vector<const Json*> claims = view.PodClaims();
    for (const Json& node : *view.nodes)
      nodes.push_back(
          {TextAt(node, "metadata.name"), WhyNot(view.pod, claims, node)});
    return nodes;
  }
  std::set<std::string> names = {""};
  for (const Json& slice : AllOf(view.slices)) {
    names.insert(TextAt(slice, "spec.nodeName"));
    for (const Json& device : ListAt(slice, "spec.devices"))
      names.insert(TextAt(device, "nodeName"));
  }
  for (const std::string& name : names) nodes.push_back({.name = name});
  return nodes;
}

// `place` is a slice's spec, or a device that says for itself where it is.
std::vector<size_t> NodesAt(const Json& place, const ClusterView& view,
                            const std::vector<MappedNode>& nodes) {
  const std::string name = TextAt(place, "nodeName");
  std::vector<size_t> indexes;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (name.empty() ? !view.nodes || Selects(JsonAt(place, "nodeSelector"),
                                              (*view.nodes)[i])
                     : name == nodes[i].name)
      indexes.push_back(i);
  }
  return indexes;
}

std::vector<const Json*> LatestSlices(const std::vector<Json>& slices) {
  std::map<std::pair<std::string, std::string>, int64_t> generations;
  auto latest_of = [&](const Json& slice) -> int64_t& {
    return generations[{TextAt(slice, "spec.driver"),
                        TextAt(slice, "spec.pool.name")}];
  };
  for (const Json& slice : slices)
    latest_of(slice) =
        std::max(latest_of(slice), NumberAt(slice, "spec.pool.generation"));
  std::vector<const Json*> latest;
  for (const Json& slice : slices) {
    if (NumberAt(slice, "spec.pool.generation") == latest_of(slice))
      latest.push_back(&slice);
  }
  return latest;
}

}  // namespace

std::string MappedDevice::Describe() const {
  return absl::StrCat(name(), " on ", pool);
}

DeviceMap::DeviceMap(const ClusterView& view)
    : nodes(NodesOf(view)), slices(LatestSlices(AllOf(view.slices))) {
  std::map<std::array<std::string, 3>, std::vector<DeviceUse>> uses;
  for (const Json& claim : AllOf(view.claims)) {
    for (const Json& result :
         ListAt(claim, "status.allocation.devices.results")) {
      if (JsonAt(result, "adminAccess") != true)
        uses[{TextAt(result, "driver"), TextAt(result, "pool"),
              TextAt(result, "device")}]
            .push_back({&claim, &result});
    }
  }
  for (const Json* slice : slices) {
    const Json& spec = JsonAt(*slice, "spec");
    const std::vector<size_t> of_slice = NodesAt(spec, view, nodes);
    for (const Json& entry : ListAt(spec, "devices")) {
      MappedDevice& device = devices.emplace_back();
      device.driver = TextAt(spec, "driver");
      device.entry = &entry;
      device.pool = TextAt(spec, "pool.name");
      device.nodes = JsonAt(spec, "perDeviceNodeSelection") == true
                         ? NodesAt(entry, view, nodes)
                         : of_slice;
      if (const auto found =
              uses.find({device.driver, device.pool, device.name()});
          found != uses.end())
        device.uses = found->second;
    }
  }
}

bool DeviceMap::Allows(const std::string& node) const {
  const auto found = std::ranges::find(nodes, node, &MappedNode::name);
  return found != nodes.end() && found->why_not.empty();
}

std::string UntoleratedTaint(const Json::array_t& taints,
                             const Json::array_t& tolerations) {
  for (const Json& taint : taints) {
    const std::string effect = TextAt(taint, "effect");
    if ((effect == "NoSchedule" || effect == "NoExecute") &&
        std::ranges::none_of(tolerations, [&](const Json& toleration) {
          return Tolerates(toleration, taint);
        }))
      return absl::StrCat(TextAt(taint, "key"), ":", effect);
  }
  return "";
}

}  // namespace drawbridge
