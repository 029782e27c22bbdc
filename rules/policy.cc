#include "rules/policy.h"

#include <net/if_arp.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/children.h"
#include "rules/device_parts.h"
#include "rules/policy_shortfalls.h"
#include "rules/selectors.h"
#include "rules/terms.h"

namespace drawbridge {
namespace {

using Rule = v1::HostPolicy::Rule;

absl::Status CheckQuota(const Rule& rule,
                        const std::vector<v1::NetDevice>& held) {
  auto is_covered = [&](const v1::NetDevice& one) {
    return AnySelectorMatches(rule.devices(), one);
  };
  if (!rule.has_max_devices() ||
      std::cmp_less(std::ranges::count_if(held, is_covered),
                    rule.max_devices()))
    return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("the host's policy lets you hold at most ",
                   rule.max_devices(), " of these devices"));
}

std::string ForUsers(const std::string& note) {
  return note.empty() ? "" : "in the host's policy, " + note;
}

Terms TermsOf(const Rule& rule) {
  Terms terms{.is_trusted = rule.trusted(), .requires_job = rule.require_job()};
  if (rule.has_max_lease_seconds())
    terms.max_lease_time = absl::Seconds(rule.max_lease_seconds());
  return terms;
}

auto Worth(const Terms& terms) {
  return std::tuple(terms.why_link_cannot_move.empty(),
                    terms.why_rdma_cannot_move.empty(), terms.is_trusted,
                    terms.max_lease_time, !terms.requires_job);
}

bool LendsSomething(const v1::NetDevice& device) {
  return CanMoveLink(device) || CanMoveRdma(device);
}

}  // namespace

absl::StatusOr<Terms> Policy::BestTerms(
    const v1::NetDevice* device, const std::vector<v1::NetDevice>& held) const {
  absl::StatusOr<Terms> best = absl::PermissionDeniedError(
      "the host's policy does not lend you that device");
  absl::Status quota;
  for (const int number : rules_) {
    const Rule& rule = settings_->rules(number);
    if (device == nullptr || !LendsWhole(rule, *device)) continue;
    Terms terms = TermsOf(rule);
    terms.why_link_cannot_move =
        ForUsers(ShortfallNote(rule, Printable(device->link().name()),
                               ShortfallOfLink(rule, *device)));
    terms.why_rdma_cannot_move = ForUsers(ShortfallNote(
        rule, device->rdma().name(), ShortfallOfRdma(rule, *device)));
    const absl::Status own_quota = CheckQuota(rule, held);
    if (!own_quota.ok() && LendsSomething(terms.Apply(*device))) {
      quota = own_quota;
    } else if (!best.ok() || Worth(terms) > Worth(*best)) {
      best = terms;
    }
  }
  if (!quota.ok() && (!best.ok() || !LendsSomething(best->Apply(*device))))
    return quota;
  return best;
}

absl::StatusOr<Terms> Policy::Admit(
    const v1::NetDevice* device, const std::vector<v1::NetDevice>& held) const {
  ASSIGN_OR_RETURN(Terms terms, BestTerms(device, held));
  if (LendsSomething(*device) && !LendsSomething(terms.Apply(*device)))
    return absl::PermissionDeniedError(terms.why_link_cannot_move.empty()
                                           ? terms.why_rdma_cannot_move
                                           : terms.why_link_cannot_move);
  return terms;
}

absl::StatusOr<Terms> Policy::AdmitChild(
    const v1::Child& child, const v1::NetDevice* parent,
    const std::vector<v1::NetDevice>& held) const {
  absl::Status refusal = absl::PermissionDeniedError(
      absl::StrCat("the host's policy does not lend you the ",
                   DescribeChild(child), " of that device"));
  std::optional<Terms> best;
  for (const int number : rules_) {
    const Rule& rule = settings_->rules(number);
    if (parent == nullptr || !AnySelectorMatches(rule.devices(), *parent) ||
        !TermsAllow(rule.children(), child))
      continue;
    const std::string note = rule.trusted() ? "" : TrustNote(rule, child);
    refusal = note.empty() ? CheckQuota(rule, held)
                           : absl::PermissionDeniedError(ForUsers(note));
    if (refusal.ok() && (!best || Worth(TermsOf(rule)) > Worth(*best)))
      best = TermsOf(rule);
  }
  if (!best) return refusal;
  return *best;
}

void Policy::AddChildTerms(v1::NetDevice* device) const {
  std::map<std::string, int> refused;
  std::set<std::string> lent;
  for (const int number : rules_) {
    const Rule& rule = settings_->rules(number);
    if (!AnySelectorMatches(rule.devices(), *device)) continue;
    v1::ChildTerms terms = rule.children();
    terms.clear_types();
    for (const std::string& type : rule.children().types()) {
      if (NeedsTrust(type) && !rule.trusted()) {
        refused.emplace(type, number);
      } else {
        terms.add_types(type);
        lent.insert(type);
      }
    }
    if (terms.types().empty()) continue;
    *device->add_child_terms() = terms;
    // `max_children` is for claims, which get no tunnel.
    if (std::ranges::count(terms.types(), kVxlan) == terms.types_size())
      continue;
    const uint32_t limit = rule.has_max_devices()
                               ? rule.max_devices()
                               : std::numeric_limits<uint32_t>::max();
    if (device->has_max_children() && limit <= device->max_children()) continue;
    device->set_max_children(limit);
    device->set_child_rule(number);
  }
  for (const auto& [type, number] : refused) {
    if (!lent.contains(type))
      device->add_policy_notes(
          ForUsers(ChildNote(settings_->rules(number), type)));
  }
}

std::optional<v1::NetDevice> Policy::Offer(
    const v1::NetDevice& device, const std::vector<v1::NetDevice>& held) const {
  const absl::StatusOr<Terms> terms = BestTerms(&device, held);
  v1::NetDevice offered = terms.ok() ? terms->Apply(device) : device;
  AddChildTerms(&offered);
  if (terms.ok()) {
    offered.set_fixed_mac(
        device.virtual_function() &&
        VfSettingsFor(device, terms->is_trusted).spoof_check());
    for (const std::string& note :
         {terms->why_link_cannot_move, terms->why_rdma_cannot_move}) {
      if (!note.empty()) offered.add_policy_notes(note);
    }
    return offered;
  }
  // With nothing held, only a rule itself can refuse.
  offered.set_over_quota(!held.empty() && BestTerms(&device, {}).ok());
  if (offered.over_quota()) {
    if (CanMoveLink(offered) || !offered.has_link())
      offered.set_why_link_cannot_move(std::string(terms.status().message()));
    if (CanMoveRdma(offered))
      offered.mutable_rdma()->set_unusable(
          std::string(terms.status().message()));
    return offered;
  }
  if (offered.child_terms().empty() && offered.policy_notes().empty())
    return std::nullopt;
  if (offered.child_terms().empty()) {
    offered.set_why_link_cannot_move(
        absl::StrJoin(offered.policy_notes(), "; "));
  } else if (CanMoveLink(offered)) {
    offered.set_why_link_cannot_move(
        offered.has_max_children()
            ? "the host lends only children of it; see net.children"
            : "the host lends only a tunnel over it");
  }
  if (CanMoveRdma(offered)) offered.clear_rdma();
  return offered;
}

void Policy::AddQuotas(const v1::NetDevice& device,
                       v1::NetDevice* shown) const {
  for (const int number : rules_) {
    const Rule& rule = settings_->rules(number);
    if (!LendsWhole(rule, device)) continue;
    v1::Quota* quota = shown->add_quotas();
    quota->set_rule(number);
    if (rule.has_max_devices()) quota->set_max_devices(rule.max_devices());
    quota->set_lends(
        (CanMoveLink(device) && ShortfallOfLink(rule, device).empty()) ||
        (CanMoveRdma(device) && ShortfallOfRdma(rule, device).empty()));
  }
}

Policy Policy::WithoutJob() const {
  Policy less = *this;
  std::erase_if(less.rules_, [&](int number) {
    return settings_->rules(number).require_job();
  });
  return less;
}

v1::VfSettings Policy::VfSettingsFor(const v1::NetDevice& device,
                                     bool is_trusted) const {
  v1::VfSettings settings;
  for (const Rule& rule : std::views::reverse(settings_->rules())) {
    if (LendsWhole(rule, device)) settings.MergeFrom(rule.virtual_functions());
  }
  // An InfiniBand function has no spoof check: its card gives it its GUID.
  if (!is_trusted && device.link().hardware_type() == ARPHRD_ETHER)
    settings.set_spoof_check(true);
  return settings;
}

}  // namespace drawbridge
