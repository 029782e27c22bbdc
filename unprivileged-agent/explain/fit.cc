#include "unprivileged-agent/explain/fit.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "unprivileged-agent/explain/demand.h"
#include "unprivileged-agent/explain/device_map.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/quantity.h"

namespace drawbridge {
namespace {

// Alternatives and constraints multiply.
constexpr int kMaxStepsPerNode = 20'000;

// By the name of a device's capacity, in thousandths.
using Amounts = std::map<std::string, absl::int128>;

absl::int128 Millis(const Json& quantity) {
  return ParseExactMillis(quantity).value_or(0);
}

// Adds the least that `demand` takes of a device that many claims can share.
void AddShare(const Demand& demand, const MappedDevice& device,
              Amounts* taken) {
  for (const auto& entry : JsonAt(*device.entry, "capacity").items()) {
    const Json& capacity = entry.value();
    const Json& usual = JsonAt(capacity, "requestPolicy.default");
    absl::int128 share =
        Millis(usual.is_null() ? JsonAt(capacity, "value") : usual);
    for (const auto& wanted :
         JsonAt(demand.spec, "capacity.requests").items()) {
      if (&device.Find("capacity", wanted.key()) == &capacity)
        share = Millis(wanted.value());
    }
    (*taken)[entry.key()] += share;
  }
}

// Whether the claims that keep `device` leave room for `wanted`.
bool HasRoom(const MappedDevice& device, Amounts wanted,
             const FitOptions& options) {
  for (const DeviceUse& use : device.uses) {
    if (!options.keeps(*use.claim)) continue;
    if (!device.is_shareable()) return false;
    for (const auto& entry : JsonAt(*use.result, "consumedCapacity").items())
      wanted[entry.key()] += Millis(entry.value());
  }
  return std::ranges::all_of(wanted, [&](const auto& entry) {
    const std::optional<absl::int128> size =
        ParseExactMillis(JsonAt(device.Find("capacity", entry.first), "value"));
    return !size || entry.second <= *size;
  });
}

// A demand on one node, with the devices that it can still have.
struct Need {
  const Demand* demand = nullptr;
  size_t count = 0;
  std::vector<const MappedDevice*> devices;

  bool only_observes() const {
    return JsonAt(demand->spec, "adminAccess") == true;
  }
};

bool Covers(const Json& constraint, const Demand& demand) {
  const Json::array_t& names = ListAt(constraint, "requests");
  return names.empty() || std::ranges::any_of(names, [&](const Json& name) {
           return name == demand.name ||
                  demand.name.starts_with(TextAt(name, "") + "/");
         });
}

class NodeSearch {
 public:
  // `choices` has the alternatives of each request.
  NodeSearch(const std::vector<std::vector<Need>>& choices,
             const FitOptions& options)
      : choices_(choices), options_(options) {}

  bool Choose(std::vector<Need> chosen) {
    if (IsSpent()) return true;
    if (chosen.size() == choices_.size()) return Constrain(chosen);
    for (const Need& need : choices_[chosen.size()]) {
      chosen.push_back(need);
      if (Choose(chosen)) return true;
      chosen.pop_back();
    }
    return false;
  }

 private:
  using Constraint = std::pair<const Json*, const Json*>;

  bool IsSpent() { return ++steps_ > kMaxStepsPerNode; }

  bool Constrain(const std::vector<Need>& needs) {
    // Each is a claim and one of its constraints.
    std::vector<Constraint> constraints;
    std::set<const Json*> claims;
    for (const Need& need : needs) {
      const Json* claim = need.demand->claim;
      if (!options_.has_constraints || !claims.insert(claim).second) continue;
      for (const Json& constraint : ListAt(*claim, "spec.devices.constraints"))
        constraints.emplace_back(claim, &constraint);
    }
    return Satisfy(constraints, needs);
  }

  // Tries each value for the first constraint's attribute.
  bool Satisfy(std::span<const Constraint> constraints,
               const std::vector<Need>& needs) {
    if (IsSpent()) return true;
    if (constraints.empty()) return CanAssign(needs);
    const Json& constraint = *constraints.front().second;
    auto is_covered = [&](const Need& need) {
      return need.demand->claim == constraints.front().first &&
             Covers(constraint, *need.demand);
    };
    // Kubernetes 1.34 can allocate in spite of a distinctAttribute.
    const std::string attribute = TextAt(constraint, "matchAttribute");
    if (attribute.empty() || std::ranges::none_of(needs, is_covered))
      return Satisfy(constraints.subspan(1), needs);
    std::set<Json> values;
    for (const Need& need : needs) {
      if (!is_covered(need)) continue;
      for (const MappedDevice* device : need.devices) {
        const Json& value = device->Find("attributes", attribute);
        if (std::ranges::any_of(value, &Json::is_array))
          return Satisfy(constraints.subspan(1), needs);
        if (!value.is_null()) values.insert(value);
      }
    }
    return std::ranges::any_of(values, [&](const Json& value) {
      std::vector<Need> narrowed = needs;
      for (Need& need : narrowed) {
        if (!is_covered(need)) continue;
        std::erase_if(need.devices, [&](const MappedDevice* device) {
          return device->Find("attributes", attribute) != value;
        });
        if (need.devices.size() < need.count) return IsSpent();
      }
      return Satisfy(constraints.subspan(1), narrowed);
    });
  }

  // A bipartite matching for the devices that one claim has alone, and a sum
  // for the shared ones that a need cannot do without.
  bool CanAssign(const std::vector<Need>& needs) {
    std::map<const MappedDevice*, const Need*> owners;
    std::map<const MappedDevice*, Amounts> shares;
    for (const Need& need : needs) {
      if (need.only_observes()) continue;
      size_t found = 0;
      for (const MappedDevice* device : need.devices) {
        if (!device->is_shareable()) continue;
        ++found;
        if (need.devices.size() > need.count) continue;
        AddShare(*need.demand, *device, &shares[device]);
        if (!HasRoom(*device, shares[device], options_)) return false;
      }
      for (; found < need.count; ++found) {
        std::set<const MappedDevice*> visited;
        if (!Augment(need, &owners, &visited)) return false;
      }
    }
    return true;
  }

  bool Augment(const Need& need,
               std::map<const MappedDevice*, const Need*>* owners,
               std::set<const MappedDevice*>* visited) {
    if (IsSpent()) return true;
    for (const MappedDevice* device : need.devices) {
      if (!device->is_shareable() && owners->emplace(device, &need).second)
        return true;
    }
    for (const MappedDevice* device : need.devices) {
      if (device->is_shareable() || owners->at(device) == &need ||
          !visited->insert(device).second ||
          !Augment(*owners->at(device), owners, visited))
        continue;
      (*owners)[device] = &need;
      return true;
    }
    return false;
  }

  const std::vector<std::vector<Need>>& choices_;
  const FitOptions& options_;
  int steps_ = 0;
};

// By node, where it has enough free devices for `demand` alone.
std::map<size_t, Need> NeedsOf(const Demand& demand,
                               const FitOptions& options) {
  std::map<size_t, Need> needs;
  for (const auto& [device, is_certain] : demand.candidates) {
    Amounts share;
    if (device->is_shareable()) AddShare(demand, *device, &share);
    const bool is_free = HasRoom(*device, share, options);
    for (const size_t node : device->nodes) {
      Need& need = needs[node];
      need.demand = &demand;
      need.count += demand.wants_all() && is_certain;
      if (is_free || need.only_observes()) need.devices.push_back(device);
    }
  }
  for (auto& [node, need] : needs)
    need.count = std::max(need.count, demand.count());
  std::erase_if(needs, [](const auto& entry) {
    return entry.second.devices.size() < entry.second.count;
  });
  return needs;
}

}  // namespace

std::set<size_t> NodesThatFit(std::span<const Request> requests,
                              const DeviceMap& map, const FitOptions& options) {
  // By node, and then by request.
  std::vector<std::vector<std::vector<Need>>> choices(
      map.nodes.size(), std::vector<std::vector<Need>>(requests.size()));
  for (size_t i = 0; i < requests.size(); ++i) {
    for (const Demand& demand : requests[i]) {
      for (auto& [node, need] : NeedsOf(demand, options))
        choices[node][i].push_back(std::move(need));
    }
  }
  std::set<size_t> nodes;
  for (size_t node = 0; node < map.nodes.size(); ++node) {
    if (map.nodes[node].why_not.empty() &&
        std::ranges::none_of(choices[node], &std::vector<Need>::empty) &&
        NodeSearch(choices[node], options).Choose({}))
      nodes.insert(node);
  }
  return nodes;
}

}  // namespace drawbridge
