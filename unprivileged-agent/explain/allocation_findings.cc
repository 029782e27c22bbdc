#include "unprivileged-agent/explain/allocation_findings.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/demand.h"
#include "unprivileged-agent/explain/device_map.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/explain/fit.h"
#include "unprivileged-agent/explain/holders.h"
#include "unprivileged-agent/explain/host_limits.h"
#include "unprivileged-agent/explain/rolling_update.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/objects.h"

namespace drawbridge {
namespace {

// The scheduler wants the class of every alternative.
PodFindings MissingClasses(const std::vector<const Json*>& claims,
                           const ClusterView& view) {
  std::set<std::string> existing;
  for (const Json& device_class : AllOf(view.classes))
    existing.insert(TextAt(device_class, "metadata.name"));
  PodFindings findings;
  for (const Json* claim : claims) {
    std::set<std::string> missing;
    for (const Json& request : ListAt(*claim, "spec.devices.requests")) {
      for (const Json& choice : AlternativesOf(request))
        missing.insert(TextAt(choice, "deviceClassName"));
    }
    for (const std::string& name : missing) {
      if (existing.contains(name)) continue;
      findings.push_back(
          {.cause = "missing-class",
           .text = absl::StrCat("The claim ", TextAt(*claim, "metadata.name"),
                                " names the DeviceClass ", name,
                                ", which does not exist."),
           .details = {existing.empty()
                           ? "the cluster has no class"
                           : "the cluster has " + Listed(existing)},
           .fix = "Name a class that exists, or ask the cluster's "
                  "administrator to create this one."});
    }
  }
  return findings;
}

// The claims that have candidates of `requests` on one of `nodes`.
Holders HoldersOf(std::span<const Request> requests,
                  const std::set<size_t>& nodes) {
  Holders holders;
  for (const Request& request : requests) {
    for (const Demand& demand : request) {
      for (const Demand::Candidate& one : demand.candidates) {
        if (std::ranges::any_of(one.device->nodes, [&](size_t node) {
              return nodes.contains(node);
            }))
          holders.Add(*one.device);
      }
    }
  }
  return holders;
}

bool Never(const Json& /*claim*/) { return false; }

class Analysis {
 public:
  Analysis(const std::vector<const Json*>& claims, const ClusterView& view)
      : view_(view), claims_(claims), map_(view), update_(view) {
    for (const Json* claim : claims)
      std::ranges::move(RequestsOf(*claim, view, map_),
                        std::back_inserter(requests_));
  }

  AllocationReport Run() {
    // Then the devices are not what the pod lacks.
    if (std::ranges::none_of(map_.nodes, [](const MappedNode& node) {
          return node.why_not.empty();
        })) {
      for (const MappedNode& node : map_.nodes)
        report_.notes.push_back(absl::StrCat(
            "The pod cannot run on ", node.name, ": ", node.why_not, "."));
      report_.notes = FirstLines(report_.notes);
      return report_;
    }
    for (const Request& request : requests_) {
      for (const Demand& demand : request)
        std::ranges::copy(demand.doubts, std::back_inserter(report_.notes));
      if (NodesThatFit({&request, 1}, map_).empty()) Explain({&request, 1});
    }
    if (!report_.findings.empty()) return report_;
    if (const std::set<size_t> nodes = NodesThatFit(requests_, map_);
        nodes.empty()) {
      Explain(requests_);
    } else {
      NoteWhatFits(nodes);
    }
    return report_;
  }

 private:
  // `requests` fit no node. They are one request, or all.
  void Explain(std::span<const Request> requests) {
    HostLimits host = FindHostLimits(requests, view_, map_);
    const Holders holders =
        HoldersOf(requests, NodesThatFit(requests, map_, {.keeps = Never}));
    auto is_old = [&](const Json& claim) { return update_.HoldsBack(claim); };
    const bool old_pods_suffice =
        holders.AnyOf(is_old) &&
        !NodesThatFit(requests, map_, {.keeps = std::not_fn(is_old)}).empty();
    if (old_pods_suffice || host.quota_holders.AnyOf(is_old)) {
      std::erase_if(host.findings, [](const PodFinding& one) {
        return one.cause == "host-quota";
      });
      Add(host.findings);
      Add({old_pods_suffice ? update_.Explain("a device", holders)
                            : update_.Explain("the room in the host's quota",
                                              host.quota_holders)});
      return;
    }
    PodFindings own = holders.empty() ? Impossible(requests)
                                      : PodFindings{Held(requests, holders)};
    // What the host withholds may be just what is missing. So the lack comes
    // with the host's fix, and not with advice to change the claim.
    if (!host.findings.empty() && own.size() == 1 &&
        (own[0].cause == "no-devices" || own[0].cause == "selector" ||
         own[0].cause == "too-few")) {
      report_.notes.push_back(own[0].text);
      own.clear();
    }
    Add(host.findings);
    Add(own);
  }

  void Add(const PodFindings& findings) {
    for (const PodFinding& finding : findings) {
      if (std::ranges::count(report_.findings, finding.text,
                             &PodFinding::text) == 0)
        report_.findings.push_back(finding);
    }
  }

  static std::string Subject(std::span<const Request> requests) {
    if (requests.size() > 1) return "the pod's requests together";
    return absl::StrCat(requests[0][0].Subject(),
                        requests[0].size() > 1 ? ", or its alternatives" : "");
  }

  PodFinding Held(std::span<const Request> requests,
                  const Holders& holders) const {
    return {
        .cause = "held",
        .text = absl::StrCat("Other claims hold the devices that could serve ",
                             Subject(requests), "."),
        .details = holders.Lines(view_),
        .fix =
            "End such a pod, or wait for it. This one starts once enough "
            "are free."};
  }

  // They would not fit even if every device were free.
  PodFindings Impossible(std::span<const Request> requests) const {
    PodFindings findings;
    if (requests.size() == 1) {
      for (const Demand& demand : requests[0]) {
        if (demand.failure) findings.push_back(*demand.failure);
      }
      if (findings.size() == requests[0].size()) return findings;
    }
    if (NodesThatFit(requests, map_, {.keeps = Never, .has_constraints = false})
            .empty()) {
      findings.push_back(
          {.cause = "too-few",
           .text = absl::StrCat("No one node has enough devices for ",
                                Subject(requests), "."),
           .fix = "Ask for fewer, or divide the requests among several pods."});
      return findings;
    }
    std::vector<std::string> constraints;
    for (const Json* claim : claims_) {
      if (requests.size() == 1 && requests[0][0].claim != claim) continue;
      for (const Json& constraint : ListAt(*claim, "spec.devices.constraints"))
        constraints.push_back(absl::StrCat("claim ",
                                           TextAt(*claim, "metadata.name"),
                                           ": ", DumpJson(constraint)));
    }
    findings.push_back(
        {.cause = "constraint",
         .text = absl::StrCat("No node has devices for ", Subject(requests),
                              " that meet the constraints."),
         .details = FirstLines(constraints),
         .fix = "Drop a constraint, or name an attribute that all those "
                "devices have. "
                "`drawbridge topology` on a node shows which are near each "
                "other."});
    return findings;
  }

  void NoteWhatFits(const std::set<size_t>& nodes) {
    std::set<std::string> names;
    for (const size_t node : nodes) names.insert(map_.nodes[node].name);
    names.erase("");
    if (!names.empty())
      report_.notes.push_back(absl::StrCat(
          "Devices that may serve the pod seem free on ", Listed(names), "."));
    if (!view_.has_all_claims)
      report_.notes.emplace_back("Claims of other namespaces may hold them.");
    for (const std::string& line : HoldersOf(requests_, nodes).Lines(view_))
      report_.notes.push_back(absl::StrCat("In use: ", line, "."));
    for (const PodFinding& limit :
         FindHostLimits(requests_, view_, map_).findings)
      report_.notes.push_back(limit.text);
  }

  const ClusterView& view_;
  const std::vector<const Json*>& claims_;
  const DeviceMap map_;
  const RollingUpdate update_;
  std::vector<Request> requests_;
  AllocationReport report_;
};

// For a user who cannot see the devices.
std::vector<std::string> NotesFromTheNamespace(const ClusterView& view) {
  Holders holders;
  for (const Json& claim : AllOf(view.claims)) {
    for (const Json& result :
         ListAt(claim, "status.allocation.devices.results"))
      holders.Add(claim, absl::StrCat(TextAt(result, "device"), " on ",
                                      TextAt(result, "pool")));
  }
  std::vector<std::string> notes;
  for (const std::string& line : holders.Lines(view))
    notes.push_back(absl::StrCat("In use: ", line, "."));
  const RollingUpdate update(view);
  if (holders.AnyOf(std::bind_front(&RollingUpdate::HoldsBack, &update)))
    notes.push_back(
        "An old pod of this pod's rolling update holds a device, which may be "
        "the only one that fits. " +
        update.Explain("", {}).fix);
  if (const Json event = view.LatestWarning("QuotaReached"); !event.is_null())
    notes.push_back(absl::StrCat("At ", TextAt(event, "lastTimestamp"), ", ",
                                 Excerpt(TextAt(event, "message")), "."));
  return notes;
}

}  // namespace

AllocationReport ExplainAllocation(const std::vector<const Json*>& claims,
                                   const ClusterView& view) {
  if (claims.empty()) return {};
  if (view.classes) {
    if (PodFindings missing = MissingClasses(claims, view); !missing.empty())
      return {.findings = missing};
  }
  if (!view.classes || !view.slices)
    return {.notes = NotesFromTheNamespace(view)};
  return Analysis(claims, view).Run();
}

}  // namespace drawbridge
