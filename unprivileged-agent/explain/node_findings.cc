#include "unprivileged-agent/explain/node_findings.h"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/addresses.h"
#include "re2/re2.h"
#include "unprivileged-agent/claims/claim_reporter.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/device_map.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/explain/holders.h"
#include "unprivileged-agent/explain/host_limits.h"
#include "unprivileged-agent/explain/rolling_update.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {
namespace {

// By a part of the node's message; docs/troubleshooting.md has the same.
constexpr std::array<std::pair<const char*, const char*>, 9> kFixes = {{
    {"only with",
     "Ask the host's administrator for that field in your rule of the policy."},
    {"is already in use by",
     "Give the claim another address, or take one from a pool."},
    {"is still held by the claim", "Wait until that claim's pod has ended."},
    {"no server has given a lease",
     "Start a DHCP server on that network, or give the claim an address."},
    {"no router has given an address",
     "Have a router announce a prefix there, or give the claim an address."},
    {"carrier", "Check the link's cable and its switch port."},
    {"not connected to the container runtime",
     "Switch NRI on; `drawbridge doctor` in the node says how."},
    {"no permission to open",
     "Run `drawbridge doctor` on the host, and see its check "
     "device-permissions."},
    {"would take the node's last CPU",
     "Claim fewer CPUs, or end a pod that has some."},
}};

// The claims whose devices have an address that `is_wanted` accepts.
Holders HoldersOfAddresses(
    const ClusterView& view,
    const std::function<bool(const IpPrefix&)>& is_wanted) {
  Holders holders;
  for (const Json& claim : AllOf(view.claims)) {
    for (const Json& device : ListAt(claim, "status.devices")) {
      for (const Json& text : ListAt(device, "networkData.ips")) {
        if (const std::optional<IpPrefix> address =
                ParseIpPrefix(TextAt(text, ""));
            address && is_wanted(*address))
          holders.Add(claim, address->Address());
      }
    }
  }
  return holders;
}

// An agent's message names an exhausted pool as "FIRST to LAST", and any
// further one after "and".
bool IsInRanges(const std::string& ranges, const IpPrefix& address) {
  const std::vector<std::string> each = absl::StrSplit(ranges, " and ");
  return std::ranges::any_of(each, [&](const std::string& range) {
    const std::pair<std::string, std::string> ends =
        absl::StrSplit(range, " to ");
    const std::optional<IpPrefix> first = ParseIpAddress(ends.first);
    const std::optional<IpPrefix> last = ParseIpAddress(ends.second);
    return first && last && first->family == address.family &&
           first->bytes <= address.bytes && address.bytes <= last->bytes;
  });
}

class NodeAnalysis {
 public:
  explicit NodeAnalysis(const ClusterView& view)
      : view_(view),
        map_(view),
        update_(view),
        down_(NodesWithoutHostHelper(map_)) {}

  std::optional<PodFinding> Explain(const Json& claim) const {
    if (std::optional<PodFinding> down = WaitsForHostHelper(claim)) return down;
    if (HasEndedOrIsEnding(view_.pod)) return std::nullopt;
    if (!TextAt(view_.pod, "spec.nodeName").empty() &&
        JsonAt(claim, "status.allocation").is_null())
      return PodFinding{
          .cause = "node-name",
          .text = absl::StrCat("The pod got its node without the scheduler, so "
                               "nothing allocates the claim ",
                               TextAt(claim, "metadata.name"), "."),
          .fix =
              "Create the pod again, with a nodeSelector on "
              "kubernetes.io/hostname in place of nodeName."};
    for (const Json& device : ListAt(claim, "status.devices")) {
      const Json ready = ConditionOf(device, "Ready");
      if (TextAt(ready, "status") == "False" &&
          TextAt(ready, "reason") != "Detached")
        return Failure(claim, device, ready);
    }
    return InAnotherPod(claim);
  }

 private:
  bool IsOld(const Holders& holders) const {
    return holders.AnyOf(std::bind_front(&RollingUpdate::HoldsBack, &update_));
  }

  // A device that is missing from a pool whose host helper is down is the
  // host's.
  bool IsOfAbsentHost(const Json& result) const {
    const std::string driver = TextAt(result, "driver");
    const std::string pool = TextAt(result, "pool");
    if (!down_.contains(pool) ||
        std::ranges::none_of(map_.slices, [&](const Json* slice) {
          return TextAt(*slice, "spec.driver") == driver &&
                 JsonAt(*slice, "metadata.annotations")
                     .contains(kHostHelperAnnotation);
        }))
      return false;
    return std::ranges::none_of(map_.devices, [&](const MappedDevice& device) {
      return device.driver == driver && device.pool == pool &&
             device.name() == TextAt(result, "device") &&
             TextAt(device.Find("attributes", "origin"), "string") != "host";
    });
  }

  std::optional<PodFinding> WaitsForHostHelper(const Json& claim) const {
    const bool is_ending = HasEndedOrIsEnding(view_.pod);
    const bool is_attached = std::ranges::any_of(
        ListAt(claim, "status.devices"), [](const Json& device) {
          const Json ready = ConditionOf(device, "Ready");
          return TextAt(ready, "status") == "True" ||
                 TextAt(ready, "reason") == "Unhealthy" ||
                 TextAt(ready, "reason") == "DeviceLost";
        });
    if (is_attached) return std::nullopt;
    for (const Json& result :
         ListAt(claim, "status.allocation.devices.results")) {
      if (IsOfAbsentHost(result))
        return HostHelperDown(
            {TextAt(result, "pool")},
            absl::StrCat(TextAt(result, "device"),
                         is_ending ? " cannot go back to the host"
                                   : " cannot be lent to the pod"));
    }
    return std::nullopt;
  }

  PodFinding Failure(const Json& claim, const Json& device,
                     const Json& ready) const {
    const std::string message = TextAt(ready, "message");
    const std::string name = TextAt(claim, "metadata.name");
    if (std::string ranges; RE2::PartialMatch(
            message, "the address pool (.*) is exhausted", &ranges))
      return ExhaustedPool(name, ranges);
    // The slices tell whether it still is, to those who can see them.
    if (absl::StrContains(message, "the host helper is not running") &&
        !view_.slices)
      return HostHelperDown(
          {TextAt(device, "pool")},
          "the node's last try for the claim " + name + " failed");
    const bool is_unhealthy = TextAt(ready, "reason") == "Unhealthy";
    PodFinding finding{
        .cause = is_unhealthy ? "device-unhealthy" : "node-failure",
        .text = absl::StrCat(
            "The node reports ", TextAt(ready, "reason"), " for ",
            TextAt(device, "device"), " of the claim ", name, ": ",
            Excerpt(message.substr(0, message.find(kUnavailableAdvice))), "."),
        .fix = is_unhealthy
                   ? "Check the device, and the network behind it."
                   : "Mend what that says, if you have not. The node tries "
                     "again within 90 s. "
                     "To change a claim, create it and the pod again."};
    if (TextAt(ConditionOf(device, kUnavailableCondition), "status") ==
        "True") {
      finding.cause = "device-unavailable";
      finding.fix =
          "Delete the pod and create it again, to get another device.";
    }
    for (const auto& [part, fix] : kFixes) {
      if (absl::StrContains(message, part)) finding.fix = fix;
    }
    if (std::string taken; RE2::PartialMatch(
            message, R"(the address (\S+) is already in use)", &taken)) {
      const Holders holders = HoldersOfAddresses(
          view_,
          [&](const IpPrefix& address) { return address.Address() == taken; });
      if (IsOld(holders)) return update_.Explain("an address", holders);
      finding.details = holders.Lines(view_);
    }
    return finding;
  }

  PodFinding ExhaustedPool(const std::string& claim_name,
                           const std::string& ranges) const {
    const Holders holders =
        HoldersOfAddresses(view_, std::bind_front(IsInRanges, ranges));
    if (IsOld(holders))
      return update_.Explain("an address of the pool " + ranges, holders);
    return {.cause = "address-pool",
            .text = absl::StrCat("The address pool ", Excerpt(ranges),
                                 " had no free address for the claim ",
                                 claim_name, " at the node's last try."),
            .details = holders.Lines(view_),
            .fix =
                "End a pod that has one of its addresses, or widen the pool in "
                "net.addressPools. "
                "The node tries again within 90 s."};
  }

  // The scheduler lets pods share a claim, but a link or CPUs serve only one.
  std::optional<PodFinding> InAnotherPod(const Json& claim) const {
    const std::string message = TextAt(WaitingStateOf(view_.pod), "message");
    if (UsersOf(claim).size() < 2 ||
        !absl::StrContains(message, TextAt(claim, "metadata.uid")) ||
        !RE2::PartialMatch(message,
                           "can be in only one pod|serve one pod at a time"))
      return std::nullopt;
    Holders holders;
    for (const Json& result :
         ListAt(claim, "status.allocation.devices.results"))
      holders.Add(claim, absl::StrCat(TextAt(result, "device"), " on ",
                                      TextAt(result, "pool")));
    if (IsOld(holders)) return update_.Explain("a device", holders);
    return PodFinding{
        .cause = "shared-claim",
        .text = absl::StrCat(
            "The devices of the claim ", TextAt(claim, "metadata.name"),
            " serve one pod at a time, and another pod has them."),
        .details = holders.Lines(view_),
        .fix =
            "Give each pod a claim of its own, from a ResourceClaimTemplate; "
            "or end the other pod."};
  }

  const ClusterView& view_;
  const DeviceMap map_;
  const RollingUpdate update_;
  const std::set<std::string> down_;
};

}  // namespace

PodFindings ExplainNodeFailures(const ClusterView& view) {
  const NodeAnalysis analysis(view);
  PodFindings findings;
  for (const Json* claim : view.PodClaims()) {
    if (std::optional<PodFinding> finding = analysis.Explain(*claim))
      findings.push_back(*std::move(finding));
  }
  return findings;
}

Json WaitingStateOf(const Json& pod) {
  Json found;
  for (const char* list :
       {"status.initContainerStatuses", "status.containerStatuses"}) {
    for (const Json& container : ListAt(pod, list)) {
      const Json& waiting = JsonAt(container, "state.waiting");
      if (waiting.contains("message")) return waiting;
      if (found.is_null()) found = waiting;
    }
  }
  return found;
}

}  // namespace drawbridge
