#include "unprivileged-agent/explain/demand.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "unprivileged-agent/cel/device_selector.h"
#include "unprivileged-agent/cel/value.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/device_map.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"
#include "unprivileged-agent/kube/objects.h"
#include "unprivileged-agent/kube/quantity.h"

namespace drawbridge {
namespace {

using Candidates = std::vector<Demand::Candidate>;

std::vector<DeviceSelector> TermsOf(const Json::array_t& selectors) {
  std::vector<DeviceSelector> terms;
  for (const Json& selector : selectors)
    std::ranges::move(
        DeviceSelector::TermsOf(TextAt(selector, "cel.expression")),
        std::back_inserter(terms));
  return terms;
}

std::string BareName(const std::string& name) {
  return name.substr(name.find('/') + 1);
}

// What `devices` have for the attributes that `term` reads, a line for each.
std::vector<std::string> ValuesRead(const DeviceSelector& term,
                                    const Candidates& devices) {
  std::set<std::string> attributes;
  for (const Demand::Candidate& one : devices)
    term.Evaluate(*one.device, &attributes);
  std::vector<std::string> lines;
  for (const std::string& attribute : attributes) {
    std::set<std::string> values;
    std::set<std::string> others;
    for (const Demand::Candidate& one : devices) {
      for (const Json& value : one.device->Find("attributes", attribute))
        values.insert(DumpJson(value));
      for (const auto& entry : JsonAt(*one.device->entry, "attributes").items())
        others.insert(BareName(entry.key()) == BareName(attribute)
                          ? entry.key()
                          : BareName(entry.key()));
    }
    lines.push_back(
        values.empty()
            ? absl::StrCat("none has the attribute ", attribute, "; they have ",
                           Listed(others, 32))
            : absl::StrCat(BareName(attribute), " is ", Listed(values)));
  }
  return FirstLines(lines);
}

// Narrows a demand's candidates, one test after another. Each step returns the
// finding if it has left too few.
class Narrowing {
 public:
  Narrowing(const DeviceMap& map, Demand* demand)
      : map_(map), demand_(demand), left_(demand->candidates) {
    for (const MappedDevice& device : map.devices) left_.push_back({&device});
  }

  std::optional<PodFinding> Run() {
    for (const auto step :
         {&Narrowing::ByClass, &Narrowing::BySelectors, &Narrowing::ByCapacity,
          &Narrowing::ByTaints, &Narrowing::ByNodes}) {
      if (std::optional<PodFinding> failure = (this->*step)()) return failure;
    }
    return std::nullopt;
  }

 private:
  void Apply(const DeviceSelector& term) {
    Candidates kept;
    for (const Demand::Candidate& one : left_) {
      const CelValue result = term.Evaluate(*one.device);
      if (result.kind == CelValue::Kind::kUnknown) {
        if (doubted_.insert(&term).second)
          demand_->doubts.insert(absl::StrCat(
              "Drawbridge cannot evaluate ", result.text, " in the selector ",
              Excerpt(term.text()), ", and takes it to match."));
        kept.push_back({one.device, /*is_certain=*/false});
      } else if (result.Is(true)) {
        kept.push_back(one);
      }
    }
    left_ = std::move(kept);
  }

  std::optional<PodFinding> ByClass() {
    for (const DeviceSelector& term : demand_->class_terms) Apply(term);
    if (!left_.empty()) return std::nullopt;
    PodFinding finding{
        .cause = "no-devices",
        .text = absl::StrCat("No node offers a device of the class ",
                             TextAt(demand_->spec, "deviceClassName"), ", for ",
                             demand_->Subject(), "."),
        .fix =
            "Start the class's driver on a node that has such devices. "
            "`drawbridge doctor` checks Drawbridge's own."};
    const Json any_device = Json::object();
    for (const Json* slice : map_.slices) {
      if (!JsonAt(*slice, "metadata.labels").contains(kManagedLabel) ||
          !demand_->MayMatch({TextAt(*slice, "spec.driver"), &any_device,
                              /*is_partial=*/true}))
        continue;
      finding.fix =
          "Run `drawbridge devices` on a node. It says why each device is not "
          "offered.";
      if (const std::string why =
              TextOfKey(*slice, "metadata.annotations", kNoDevicesAnnotation);
          !why.empty())
        finding.details.push_back(
            absl::StrCat(TextAt(*slice, "spec.nodeName"), ": ", Excerpt(why)));
    }
    finding.details = FirstLines(finding.details);
    return finding;
  }

  std::optional<PodFinding> BySelectors() {
    const size_t in_class = left_.size();
    for (const DeviceSelector& term : demand_->own_terms) {
      const Candidates before = left_;
      Apply(term);
      if (!left_.empty()) continue;
      return PodFinding{
          .cause = "selector",
          .text = absl::StrCat(
              "No device matches ", Excerpt(term.text()), ", in ",
              demand_->Subject(), ". The class ",
              TextAt(demand_->spec, "deviceClassName"), " has ",
              Counted(in_class, "device"), " on offer",
              before.size() == in_class
                  ? "."
                  : absl::StrCat(", and the tests before this one leave ",
                                 before.size(), ".")),
          .details = ValuesRead(term, before),
          .fix =
              "Correct the selector, and create the claim or its template, and "
              "the pod, again."};
    }
    return std::nullopt;
  }

  std::optional<PodFinding> ByCapacity() {
    for (const auto& wanted :
         JsonAt(demand_->spec, "capacity.requests").items()) {
      std::set<std::string> sizes;
      std::erase_if(left_, [&](const Demand::Candidate& one) {
        const Json& size =
            JsonAt(one.device->Find("capacity", wanted.key()), "value");
        sizes.insert(size.is_null() ? "none" : TextAt(size, ""));
        const std::optional<absl::int128> has = ParseExactMillis(size);
        return size.is_null() ||
               (has && *has < ParseExactMillis(wanted.value()).value_or(0));
      });
      if (left_.empty())
        return PodFinding{.cause = "capacity",
                          .text = absl::StrCat(
                              "No device that matches ", demand_->Subject(),
                              " has ", TextAt(wanted.value(), ""), " of ",
                              wanted.key(), ". They have ", Listed(sizes), "."),
                          .fix =
                              "Ask for less in capacity.requests, or divide it "
                              "among several requests."};
    }
    return std::nullopt;
  }

  std::optional<PodFinding> ByTaints() {
    const bool had_enough = MostOnOneNode() >= demand_->count();
    std::vector<std::string> tainted;
    std::erase_if(left_, [&](const Demand::Candidate& one) {
      const std::string taint =
          UntoleratedTaint(ListAt(*one.device->entry, "taints"),
                           ListAt(demand_->spec, "tolerations"));
      if (!taint.empty())
        tainted.push_back(absl::StrCat(one.device->Describe(), ": ", taint));
      return !taint.empty();
    });
    if (!left_.empty() && (!had_enough || MostOnOneNode() >= demand_->count()))
      return std::nullopt;
    return PodFinding{
        .cause = "taint",
        .text = absl::StrCat("Devices that ", demand_->Subject(),
                             " needs have a taint that it does not tolerate."),
        .details = FirstLines(tainted),
        .fix =
            "Mend the device, or add a toleration to the request. Drawbridge's "
            "taint \"unhealthy\" means no carrier, or an inactive RDMA port."};
  }

  std::optional<PodFinding> ByNodes() {
    const size_t most = MostOnOneNode();
    std::vector<std::string> ruled_out;
    for (const auto& [node, count] : CountByNode()) {
      if (count >= demand_->count() && !map_.nodes[node].why_not.empty())
        ruled_out.push_back(absl::StrCat(map_.nodes[node].name, ": ",
                                         map_.nodes[node].why_not));
    }
    std::erase_if(left_, [&](const Demand::Candidate& one) {
      return std::ranges::none_of(one.device->nodes, [&](size_t node) {
        return map_.nodes[node].why_not.empty();
      });
    });
    if (most >= demand_->count()) return std::nullopt;
    if (!ruled_out.empty())
      return PodFinding{
          .cause = "node",
          .text = absl::StrCat("The devices for ", demand_->Subject(),
                               " are only on nodes where the pod cannot run."),
          .details = FirstLines(ruled_out),
          .fix =
              "Let the pod run on one of those nodes, or select other "
              "devices."};
    return PodFinding{
        .cause = "too-few",
        .text = absl::StrCat("No node has the ",
                             Counted(demand_->count(), "device"), " that ",
                             demand_->Subject(), " needs. At most ", most,
                             " on one node match."),
        .fix = "Lower the count, or widen the selector."};
  }

  std::map<size_t, size_t> CountByNode() const {
    std::map<size_t, size_t> counts;
    for (const Demand::Candidate& one : left_) {
      for (const size_t node : one.device->nodes) ++counts[node];
    }
    return counts;
  }

  // Of the nodes where the pod may run.
  size_t MostOnOneNode() const {
    size_t most = 0;
    for (const auto& [node, count] : CountByNode()) {
      if (map_.nodes[node].why_not.empty()) most = std::max(most, count);
    }
    return most;
  }

  const DeviceMap& map_;
  Demand* demand_;
  Candidates& left_;
  std::set<const DeviceSelector*> doubted_;
};

}  // namespace

std::string Demand::Subject() const {
  const std::string claim_name = TextAt(*claim, "metadata.name");
  return claim_name.empty()
             ? "the pod's extended resource"
             : absl::StrCat("request \"", name, "\" of the claim ", claim_name);
}

bool Demand::MayMatch(const SelectedDevice& device) const {
  auto is_false = [&](const DeviceSelector& term) {
    return term.Evaluate(device).Is(false);
  };
  return std::ranges::none_of(class_terms, is_false) &&
         std::ranges::none_of(own_terms, is_false);
}

std::vector<Request> RequestsOf(const Json& claim, const ClusterView& view,
                                const DeviceMap& map) {
  std::vector<Request> requests;
  for (const Json& request : ListAt(claim, "spec.devices.requests")) {
    Request& alternatives = requests.emplace_back();
    for (const Json& spec : AlternativesOf(request)) {
      Demand& demand = alternatives.emplace_back(
          Demand{.claim = &claim,
                 .name = TextAt(request, "name"),
                 .spec = spec,
                 .own_terms = TermsOf(ListAt(spec, "selectors"))});
      if (spec.contains("name")) demand.name += "/" + TextAt(spec, "name");
      if (const Json* device_class =
              view.Find(view.classes, TextAt(spec, "deviceClassName")))
        demand.class_terms = TermsOf(ListAt(*device_class, "spec.selectors"));
      demand.failure = Narrowing(map, &demand).Run();
    }
  }
  return requests;
}

}  // namespace drawbridge
