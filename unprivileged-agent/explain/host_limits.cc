#include "unprivileged-agent/explain/host_limits.h"

#include <algorithm>
#include <set>
#include <span>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "unprivileged-agent/cel/device_selector.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/demand.h"
#include "unprivileged-agent/explain/device_map.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"

namespace drawbridge {
namespace {

std::string Annotation(const Json& slice, const std::string& key) {
  return TextOfKey(slice, "metadata.annotations", key);
}

// All that is known of a device of the host is the name of its link, if that.
bool MayWantHostDevice(std::span<const Request> requests, const Json& slice,
                       const std::string& link) {
  Json entry;
  entry["attributes"]["origin"]["string"] = "host";
  if (!link.empty()) entry["attributes"]["ifName"]["string"] = link;
  const SelectedDevice device{TextAt(slice, "spec.driver"), &entry,
                              /*is_partial=*/true};
  return std::ranges::any_of(requests, [&](const Request& request) {
    return std::ranges::any_of(
        request, [&](const Demand& demand) { return demand.MayMatch(device); });
  });
}

// What one kind of quota withholds: one that is used up, or one that has room.
struct Withheld {
  std::set<std::string> limits;
  std::set<std::string> links;
  std::set<std::string> nodes;

  std::string Describe() const {
    return absl::StrCat("A quota on the host keeps ", Listed(links, 4),
                        " from being offered: ", absl::StrJoin(limits, "; "),
                        ".");
  }
};

}  // namespace

std::set<std::string> NodesWithoutHostHelper(const DeviceMap& map) {
  std::set<std::string> nodes;
  for (const Json* slice : map.slices) {
    if (Annotation(*slice, kHostHelperAnnotation) == "down")
      nodes.insert(TextAt(*slice, "spec.nodeName"));
  }
  return nodes;
}

PodFinding HostHelperDown(const std::set<std::string>& nodes,
                          absl::string_view consequence) {
  return {.cause = "host-helper",
          .text = absl::StrCat("The host helper of ", Listed(nodes),
                               " is down, so ", consequence, "."),
          .fix =
              "Ask the host's administrator to start it: systemctl restart "
              "drawbridge-host-helper"};
}

HostLimits FindHostLimits(std::span<const Request> requests,
                          const ClusterView& view, const DeviceMap& map) {
  std::set<std::string> down;
  Withheld reached;
  Withheld in_turn;
  for (const Json* slice : map.slices) {
    const std::string node = TextAt(*slice, "spec.nodeName");
    if (!map.Allows(node)) continue;
    if (Annotation(*slice, kHostHelperAnnotation) == "down" &&
        MayWantHostDevice(requests, *slice, ""))
      down.insert(node);
    const Json entries =
        ParseJson(Annotation(*slice, kQuotaAnnotation)).value_or(Json());
    for (const Json& entry : ListAt(entries, "")) {
      for (const Json& name : ListAt(entry, "links")) {
        const std::string link = TextAt(name, "");
        if (!MayWantHostDevice(requests, *slice, link)) continue;
        Withheld& withheld =
            JsonAt(entry, "reached") == true ? reached : in_turn;
        withheld.limits.insert(Excerpt(TextAt(entry, "limit")));
        withheld.links.insert(
            absl::StrCat(link.empty() ? "devices" : link, " on ", node));
        withheld.nodes.insert(node);
      }
    }
  }

  HostLimits limits;
  if (!down.empty())
    limits.findings.push_back(HostHelperDown(
        down, "the host's free links and RDMA devices are not offered"));
  for (const MappedDevice& device : map.devices) {
    if (reached.nodes.contains(device.pool) &&
        TextAt(device.Find("attributes", "origin"), "string") == "host")
      limits.quota_holders.Add(device);
  }
  if (!reached.nodes.empty())
    limits.findings.push_back(
        {.cause = "host-quota",
         .text = reached.Describe(),
         .details = limits.quota_holders.Lines(view),
         .fix = "End a pod that holds one of that host's devices, or ask its "
                "administrator to raise maxDevices in the policy."});
  if (!in_turn.nodes.empty())
    limits.findings.push_back(
        {.cause = "host-quota",
         .text = in_turn.Describe() +
                 " It has room, so the node offers its devices in turn.",
         .fix = "Wait for that turn, which can take minutes. If the pod needs "
                "more than the "
                "quota has room for, ask the host's administrator to raise "
                "maxDevices."});
  return limits;
}

}  // namespace drawbridge
