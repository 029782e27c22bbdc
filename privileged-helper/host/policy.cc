#include "privileged-helper/host/policy.h"

#include <net/if_arp.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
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
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "privileged-helper/host/accounts.h"
#include "privileged-helper/lending/terms.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/children.h"
#include "rules/device_parts.h"
#include "rules/problems.h"
#include "rules/selectors.h"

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

bool LendsWhole(const Rule& rule, const v1::NetDevice& device) {
  return !rule.has_children() && AnySelectorMatches(rule.devices(), device);
}

// Their holder can receive what is meant for the parent.
bool NeedsTrust(const std::string& child_type) {
  return child_type == kMacvlan || child_type == kIpvlan;
}

// These say what a rule lacks to lend a part of a device, and why: "only with
// `trusted: true` (...)". They are empty if it lacks nothing.
std::string Shortfall(const Rule& rule, const std::string& why_trusted,
                      const std::string& why_addressed) {
  std::vector<std::string> fields;
  if (!rule.trusted() && !why_trusted.empty())
    fields.push_back("`trusted: true` (" + why_trusted + ")");
  if (!rule.addressed() && !why_addressed.empty())
    fields.push_back("`addressed: true` (" + why_addressed + ")");
  return fields.empty() ? "" : "only with " + absl::StrJoin(fields, " and ");
}

std::string ShortfallOfLink(const Rule& rule, const v1::NetDevice& device) {
  if (!CanMoveLink(device)) return "";
  std::string why_trusted;
  if (!device.resettable()) why_trusted = "it cannot be reset between users";
  if (!device.virtual_function()) why_trusted = "it is not a virtual function";
  return Shortfall(rule, why_trusted, OwnUseOfLink(device));
}

// Moving an RDMA device ends every use of it, so that needs no trust.
std::string ShortfallOfRdma(const Rule& rule, const v1::NetDevice& device) {
  return CanMoveRdma(device) ? Shortfall(rule, "", OwnUseOfRdma(device)) : "";
}

std::string ChildNote(int number, const std::string& type) {
  return absl::StrCat(ItemPath("rules", number), " lends ", type,
                      " children only with `trusted: true` (their holder can "
                      "receive the host's traffic)");
}

std::string Note(int number, const std::string& subject,
                 const std::string& shortfall) {
  return shortfall.empty() ? ""
                           : absl::StrCat(ItemPath("rules", number), " lends ",
                                          subject, " ", shortfall);
}

std::string ForUsers(const std::string& note) {
  return note.empty() ? "" : "in the host's policy, " + note;
}

bool LendsSomething(const v1::NetDevice& device) {
  return CanMoveLink(device) || CanMoveRdma(device);
}

}  // namespace

Policy::Policy(v1::HostPolicy settings)
    : settings_(std::make_shared<v1::HostPolicy>(std::move(settings))) {
  for (int number = 0; number < settings_->rules_size(); ++number)
    rules_.push_back(number);
}

absl::Duration Policy::reservation_time() const {
  return settings_->has_reservation_seconds()
             ? absl::Seconds(settings_->reservation_seconds())
             : absl::Minutes(5);
}

AccountNames Policy::names() const {
  AccountNames names;
  for (const Rule& rule : settings_->rules()) {
    names.users.insert(rule.users().begin(), rule.users().end());
    names.groups.insert(rule.groups().begin(), rule.groups().end());
  }
  return names;
}

Policy Policy::For(const AccountNames& names) const {
  auto has_one_of = [](const auto& words, const std::set<std::string>& own) {
    return std::ranges::any_of(
        words, [&](const std::string& word) { return own.contains(word); });
  };
  Policy own = *this;
  std::erase_if(own.rules_, [&](int number) {
    const Rule& rule = settings_->rules(number);
    return !has_one_of(rule.users(), names.users) &&
           !has_one_of(rule.groups(), names.groups);
  });
  return own;
}

absl::StatusOr<Terms> Policy::BestTerms(
    const v1::NetDevice* device, const std::vector<v1::NetDevice>& held) const {
  auto worth = [](const Terms& terms) {
    return std::tuple(terms.why_link_cannot_move.empty(),
                      terms.why_rdma_cannot_move.empty(), terms.is_trusted);
  };
  absl::StatusOr<Terms> best = absl::PermissionDeniedError(
      "the host's policy does not lend you that device");
  absl::Status quota;
  for (const int number : rules_) {
    const Rule& rule = settings_->rules(number);
    if (device == nullptr || !LendsWhole(rule, *device)) continue;
    const Terms terms{
        .is_trusted = rule.trusted(),
        .why_link_cannot_move =
            ForUsers(Note(number, Printable(device->link().name()),
                          ShortfallOfLink(rule, *device))),
        .why_rdma_cannot_move = ForUsers(Note(number, device->rdma().name(),
                                              ShortfallOfRdma(rule, *device)))};
    const absl::Status own_quota = CheckQuota(rule, held);
    if (!own_quota.ok() && LendsSomething(terms.Apply(*device))) {
      quota = own_quota;
    } else if (!best.ok() || worth(terms) > worth(*best)) {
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
    refusal = NeedsTrust(child.type()) && !rule.trusted()
                  ? absl::PermissionDeniedError(
                        ForUsers(ChildNote(number, child.type())))
                  : CheckQuota(rule, held);
    if (refusal.ok() && (!best || rule.trusted()))
      best.emplace().is_trusted = rule.trusted();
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
    *device->add_child_terms() = std::move(terms);
    const uint32_t limit = rule.has_max_devices()
                               ? rule.max_devices()
                               : std::numeric_limits<uint32_t>::max();
    if (device->has_max_children() && limit <= device->max_children()) continue;
    device->set_max_children(limit);
    device->set_child_rule(number);
  }
  for (const auto& [type, number] : refused) {
    if (!lent.contains(type))
      device->add_policy_notes(ForUsers(ChildNote(number, type)));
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
  if (CanMoveLink(offered) || offered.child_terms().empty())
    offered.set_why_link_cannot_move(
        offered.child_terms().empty()
            ? absl::StrJoin(offered.policy_notes(), "; ")
            : "the host lends only children of it; see net.children");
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

v1::VfSettings Policy::VfSettingsFor(const v1::NetDevice& device,
                                     bool is_trusted) const {
  v1::VfSettings settings;
  for (const Rule& rule : std::views::reverse(settings_->rules())) {
    if (LendsWhole(rule, device)) settings.MergeFrom(rule.virtual_functions());
  }
  // An InfiniBand function has no such setting: its card gives it its GUID.
  if (!is_trusted && device.link().hardware_type() == ARPHRD_ETHER)
    settings.set_spoof_check(true);
  return settings;
}

std::vector<std::string> Policy::Notes(
    const std::vector<v1::NetDevice>& devices) const {
  std::vector<std::string> notes;
  for (const int number : rules_) {
    const Rule& rule = settings_->rules(number);
    for (const std::string& type : rule.children().types()) {
      if (NeedsTrust(type) && !rule.trusted())
        notes.push_back(ChildNote(number, type));
    }
    if (!rule.trusted() && rule.virtual_functions().has_spoof_check() &&
        !rule.virtual_functions().spoof_check())
      notes.push_back(Note(number, "functions without the spoof check",
                           "only with `trusted: true`"));
    std::map<std::string, std::vector<std::string>> names_by_shortfall;
    for (const v1::NetDevice& device : devices) {
      if (!LendsWhole(rule, device)) continue;
      names_by_shortfall[ShortfallOfLink(rule, device)].push_back(
          Printable(device.link().name()));
      names_by_shortfall[ShortfallOfRdma(rule, device)].push_back(
          device.rdma().name());
    }
    names_by_shortfall.erase("");
    for (const auto& [shortfall, names] : names_by_shortfall)
      notes.push_back(Note(number, absl::StrJoin(names, ", "), shortfall));
  }
  return notes;
}

void CurrentPolicy::Set(Policy policy) {
  absl::MutexLock lock(&mutex_);
  accounts_.SetNames(policy.names());
  policy_ = std::move(policy);
  changes_->Notify();
}

Policy CurrentPolicy::For(uid_t uid) const {
  absl::MutexLock lock(&mutex_);
  return policy_.For(accounts_.NamesOf(uid));
}

Policy CurrentPolicy::FreshlyFor(uid_t uid) {
  accounts_.Refresh(uid, /*is_stranger=*/false);
  accounts_.Await(uid, absl::Milliseconds(500));
  return For(uid);
}

}  // namespace drawbridge
