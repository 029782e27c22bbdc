#include "settings/accounts.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/rate_limit.h"
#include "base/text.h"
#include "base/threads.h"
#include "glog/logging.h"
#include "proto/child_calls.pb.h"
#include "proto/settings.pb.h"
#include "settings/account_lookups.h"

namespace drawbridge {
namespace {

constexpr absl::Duration kFreshness = absl::Seconds(5);
constexpr size_t kMaxMemberships = 4096;
// A user's subordinate uids come in such blocks, away from real accounts. So
// each block has an allowance, and a flood from one leaves the others theirs.
constexpr int kUidsInABlock = 65536;
constexpr int kMaxAskingInABlock = 32;
constexpr int kMaxAsking = 128;

using Ids = std::map<std::string, std::optional<uint32_t>>;

// The numbers of the rules that have each word of `users` or `groups`.
using RulesByName = std::map<std::string, std::set<int>>;

struct Question {
  absl::Time asked = absl::InfinitePast();
  bool is_open = false;
  // A new policy has come since the question was asked.
  bool is_stale = false;

  bool IsDue() const {
    return !is_open && (is_stale || absl::Now() - asked >= kFreshness);
  }
};

Ids CarryOver(const RulesByName& names, Ids old) {
  Ids ids;
  for (const auto& [name, rules] : names) {
    uint32_t number = 0;
    ids[name] = absl::SimpleAtoi(name, &number) ? number : old[name];
  }
  return ids;
}

template <typename Work>
bool StartDetached(Work work) {
  absl::StatusOr<std::jthread> thread = StartThread(std::move(work));
  if (thread.ok()) thread->detach();
  return thread.ok();
}

}  // namespace

struct Accounts::State {
  struct Membership {
    Question question;
    std::set<gid_t> gids;
  };
  struct Block {
    RateLimit questions{20, 100};
    int open = 0;
  };

  // Starts to look up the unanswered names if that is due. True if it started.
  bool AskNames(const std::shared_ptr<State>& self);
  void ResolveNames(Ids State::* list,
                    absl::StatusOr<uint32_t> (*look_up)(const std::string&));
  void ResolveGroups(uid_t uid);
  bool IsInAGroup(const Membership& membership) const {
    return std::ranges::any_of(groups, [&](const auto& group) {
      return group.second && membership.gids.contains(*group.second);
    });
  }

  absl::Mutex mutex;
  std::function<void()> on_change;
  RulesByName rules_of_users;
  RulesByName rules_of_groups;
  Ids users;
  Ids groups;
  // The names in `users` and `groups` with no answer since the last policy.
  std::set<std::pair<const Ids*, std::string>> unanswered;
  std::set<std::pair<const Ids*, std::string>> reported;
  Question names;
  std::map<uid_t, Membership> memberships;
  std::map<uid_t, Block> blocks;
  int open = 0;
};

void Accounts::State::ResolveNames(
    Ids State::* list,
    absl::StatusOr<uint32_t> (*look_up)(const std::string&)) {
  Ids& ids = this->*list;
  // Goes by name, since a new policy can replace the list meanwhile.
  for (std::string name;;) {
    {
      absl::MutexLock lock(&mutex);
      auto next = unanswered.upper_bound({&ids, name});
      if (next == unanswered.end() || next->first != &ids) return;
      name = next->second;
    }
    const absl::StatusOr<uint32_t> id = look_up(name);
    absl::MutexLock lock(&mutex);
    if (!ids.contains(name)) continue;
    if (id.ok()) {
      ids[name] = *id;
      unanswered.erase({&ids, name});
      on_change();
    } else if (reported.emplace(&ids, name).second) {
      LOG(WARNING) << "this machine does not know " << Quoted(name) << " ("
                   << id.status().message() << "); "
                   << (ids[name] ? "keeping its last id"
                                 : "skipping it until it does");
    }
  }
}

bool Accounts::State::AskNames(const std::shared_ptr<State>& self) {
  if (unanswered.empty() || !names.IsDue()) return false;
  names = {absl::Now(), StartDetached([self] {
             self->ResolveNames(&State::users, LookUpUser);
             self->ResolveNames(&State::groups, LookUpGroup);
             absl::MutexLock lock(&self->mutex);
             self->names.is_open = false;
             self->on_change();
           })};
  return names.is_open;
}

void Accounts::State::ResolveGroups(uid_t uid) {
  absl::StatusOr<std::set<gid_t>> gids = LookUpGroupsOf(uid);
  std::set<gid_t> lost;
  {
    absl::MutexLock lock(&mutex);
    for (const auto& [name, gid] : groups) {
      if (gid && gids.ok() && !gids->contains(*gid) &&
          memberships[uid].gids.contains(*gid))
        lost.insert(*gid);
    }
  }
  // The C library leaves out the groups of a directory that does not answer.
  std::erase_if(lost, CanNameGroup);
  absl::MutexLock lock(&mutex);
  Membership& membership = memberships[uid];
  membership.question.is_open = false;
  --open;
  --blocks[uid / kUidsInABlock].open;
  if (gids.ok()) {
    gids->merge(lost);
    membership.gids = *std::move(gids);
  }
  on_change();
}

Accounts::Accounts(std::function<void()> on_change)
    : state_(std::make_shared<State>()) {
  state_->on_change = std::move(on_change);
}

Accounts::~Accounts() {
  absl::MutexLock lock(&state_->mutex);
  state_->on_change = [] {};
}

void Accounts::SetPolicy(const v1::HostPolicy& policy) {
  State& state = *state_;
  absl::MutexLock lock(&state.mutex);
  state.rules_of_users.clear();
  state.rules_of_groups.clear();
  for (int number = 0; number < policy.rules_size(); ++number) {
    for (const std::string& name : policy.rules(number).users())
      state.rules_of_users[name].insert(number);
    for (const std::string& name : policy.rules(number).groups())
      state.rules_of_groups[name].insert(number);
  }
  state.users = CarryOver(state.rules_of_users, state.users);
  state.groups = CarryOver(state.rules_of_groups, state.groups);
  state.unanswered.clear();
  state.reported.clear();
  for (const Ids* ids : {&state.users, &state.groups}) {
    for (const auto& [name, id] : *ids) {
      if (uint32_t number = 0; !absl::SimpleAtoi(name, &number))
        state.unanswered.emplace(ids, name);
    }
  }
  for (auto& [uid, membership] : state.memberships)
    membership.question.is_stale = true;
  state.names.is_stale = true;
  state.AskNames(state_);
}

bool Accounts::Refresh(uid_t uid, bool is_stranger) {
  State& state = *state_;
  absl::MutexLock lock(&state.mutex);
  const bool asks_names = state.AskNames(state_);
  if (auto known = state.memberships.find(uid);
      state.groups.empty() ||
      (known != state.memberships.end() && !known->second.question.IsDue()))
    return asks_names;
  State::Block& block = state.blocks[uid / kUidsInABlock];
  if (is_stranger &&
      (state.open >= kMaxAsking || block.open >= kMaxAskingInABlock ||
       !block.questions.Admit()))
    return asks_names;
  if (is_stranger && state.memberships.size() >= kMaxMemberships)
    std::erase_if(state.memberships, [&](const auto& entry) {
      return !entry.second.question.is_open && !state.IsInAGroup(entry.second);
    });
  if (!StartDetached([self = state_, uid] { self->ResolveGroups(uid); }))
    return asks_names;
  state.memberships[uid].question = {absl::Now(), true};
  ++state.open;
  ++block.open;
  return true;
}

v1::Members Accounts::Members() const {
  State& state = *state_;
  absl::MutexLock lock(&state.mutex);
  v1::Members members;
  std::map<uid_t, std::set<int>> rules;
  auto add = [&](uid_t uid, const std::set<int>& more) {
    rules[uid].insert(more.begin(), more.end());
  };
  for (const auto& [name, uid] : state.users) {
    if (uid) add(*uid, state.rules_of_users.at(name));
  }
  for (const auto& [uid, membership] : state.memberships) {
    if (membership.question.is_open)
      (*members.mutable_groups_asked_at())[uid] =
          absl::ToUnixMicros(membership.question.asked);
    for (const auto& [name, gid] : state.groups) {
      if (gid && membership.gids.contains(*gid))
        add(uid, state.rules_of_groups.at(name));
    }
  }
  for (const auto& [uid, numbers] : rules)
    (*members.mutable_rules())[uid].mutable_numbers()->Assign(numbers.begin(),
                                                              numbers.end());
  if (state.names.is_open)
    members.set_names_asked_at(absl::ToUnixMicros(state.names.asked));
  return members;
}

}  // namespace drawbridge
