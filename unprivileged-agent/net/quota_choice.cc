#include "unprivileged-agent/net/quota_choice.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "rules/children.h"
#include "rules/device_parts.h"
#include "unprivileged-agent/net/seat_order.h"

namespace drawbridge {
namespace {

constexpr uint32_t kNoLimit = std::numeric_limits<uint32_t>::max();

struct Limit {
  // Whether it is about children, and the rule.
  std::pair<bool, uint32_t> quota;
  uint32_t most = kNoLimit;
  bool lends = true;
};

// One thing that a claim can have.
struct Unit {
  v1::NetDevice* device = nullptr;
  uint32_t share = 0;
  bool is_held = false;
  std::vector<Limit> limits;

  QuotaChoice::Key key() const { return {device->id(), share}; }
  bool is_vlan() const { return device->children().type() == kVlan; }
  // The same for all that a claim cannot tell apart, which have their turn
  // together.
  QuotaChoice::Key kind() const {
    return {device->id(), is_vlan() ? share : 0};
  }
};

using Counts = std::map<std::pair<bool, uint32_t>, uint32_t>;

void Count(const Unit& unit, Counts* counts) {
  for (const Limit& limit : unit.limits) ++(*counts)[limit.quota];
}

// Whether the host would lend it as the last of those counted.
bool Fits(const Unit& unit, const Counts& counts) {
  return std::ranges::any_of(unit.limits, [&](const Limit& limit) {
    return limit.lends && counts.at(limit.quota) <= limit.most;
  });
}

std::string DescribeLimit(const Unit& unit) {
  uint32_t most = 0;
  for (const Limit& limit : unit.limits)
    most = std::max(most, limit.lends ? limit.most : 0);
  return absl::StrCat(
      "the host's policy lets this node hold at most ", most,
      unit.share == 0 ? " of these devices" : " of these children");
}

void AddUnits(v1::NetDevice* device, std::vector<Unit>* units) {
  auto is_granted = [&](uint32_t share) {
    return std::ranges::count(device->granted_shares(), share) > 0;
  };
  if (!device->has_children()) {
    Unit whole{.device = device,
               .is_held = is_granted(0) || !device->holder_node().empty()};
    for (const v1::Quota& quota : device->quotas())
      whole.limits.push_back(
          {{false, quota.rule()},
           quota.has_max_devices() ? quota.max_devices() : kNoLimit,
           quota.lends()});
    const bool moves = device->withheld().empty() &&
                       (CanMoveLink(*device) || CanMoveRdma(*device));
    if (!whole.limits.empty() && (whole.is_held || moves))
      units->push_back(std::move(whole));
    return;
  }
  for (uint32_t share = 1;
       share <= device->shares() && device->withheld().empty(); ++share) {
    if (!is_granted(share) &&
        std::ranges::count(device->taken_vlan_ids(),
                           ChildOf(*device, share).vlan_id()) > 0) {
      device->mutable_children()->add_withheld_shares(share);
    } else if (device->has_max_children() &&
               device->max_children() != kNoLimit &&
               std::ranges::count(device->lost_shares(), share) == 0) {
      units->push_back(
          {device,
           share,
           is_granted(share),
           {{{true, device->child_rule()}, device->max_children()}}});
    }
  }
}

}  // namespace

QuotaChoice::Outcome QuotaChoice::Apply(v1::NetDeviceList* list) {
  Outcome outcome;
  std::vector<Unit> units;
  for (v1::NetDevice& device : *list->mutable_devices()) {
    if (device.over_quota() && !device.has_children()) {
      outcome.reached_limits.insert(device.why_link_cannot_move());
      outcome.withheld_links[{device.why_link_cannot_move(), true}].insert(
          Printable(device.link().name()));
    }
    AddUnits(&device, &units);
  }
  outcome.limits = outcome.reached_limits;
  ArrangeBySeat(SeatOf(*list), &units);
  // At first, each parent gets a part of the children. Then in turn, what has
  // waited longest comes first, so that each is offered soon; and chance
  // decides, so that any few are offered together in the end.
  std::ranges::stable_sort(units, {}, [&](const Unit& unit) {
    const QuotaChoice::Key kind = unit.kind();
    const int waited = turn_ % 2 == 1 && last_offered_.contains(kind)
                           ? last_offered_.at(kind)
                           : 0;
    const uint32_t slot = unit.is_vlan() ? 0 : unit.share;
    const size_t lot = turn_ == 0 ? slot
                                  : std::hash<std::string>()(absl::StrCat(
                                        turn_, kind.first, kind.second));
    return std::tuple(!unit.is_held, !chosen_.contains(unit.key()), waited,
                      lot);
  });

  chosen_.clear();
  Counts of_held;
  Counts counts;
  // One for each device, since its units are alike.
  std::map<const v1::NetDevice*, const Unit*> offered;
  for (const Unit& unit : units) {
    Counts more = counts;
    Count(unit, &more);
    if (unit.is_held) of_held = more;
    // The scheduler can take them in any order.
    if (unit.is_held || (Fits(unit, more) &&
                         std::ranges::all_of(offered, [&](const auto& other) {
                           return Fits(*other.second, more);
                         }))) {
      counts = std::move(more);
      if (!unit.is_held) offered.emplace(unit.device, &unit);
      outcome.offered += !unit.is_held;
      chosen_.insert(unit.key());
      if (!unit.is_held) last_offered_[unit.kind()] = turn_ + 1;
      continue;
    }
    const std::string limit = DescribeLimit(unit);
    outcome.limits.insert(limit);
    more = of_held;
    Count(unit, &more);
    const bool has_room = Fits(unit, more);
    outcome.withheld_links[{limit, !has_room}].insert(
        Printable(unit.device->link().name()));
    if (has_room) {
      outcome.awaiting_turn.insert(unit.kind());
    } else {
      outcome.reached_limits.insert(limit);
    }
    if (unit.share == 0) {
      unit.device->set_withheld(limit + ", and others are offered first");
    } else {
      unit.device->mutable_children()->add_withheld_shares(unit.share);
    }
  }
  return outcome;
}

void QuotaChoice::Turn(std::set<Key> kept) {
  ++turn_;
  chosen_ = std::move(kept);
}

}  // namespace drawbridge
