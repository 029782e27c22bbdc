#include "privileged-helper/host/accounts.h"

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

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/text.h"
#include "base/threads.h"
#include "glog/logging.h"
#include "privileged-helper/host/account_lookups.h"
#include "privileged-helper/host/rate_limit.h"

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

struct Question {
  absl::Time asked = absl::InfinitePast();
  bool is_open = false;

  bool IsDue() const { return !is_open && absl::Now() - asked >= kFreshness; }
};

Ids CarryOver(const std::set<std::string>& names, Ids old) {
  Ids ids;
  for (const std::string& name : names) {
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

  void AskNames(const std::shared_ptr<State>& self);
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
  Ids users;
  Ids groups;
  // Of those two: the names that have had no answer since the last policy.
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

void Accounts::State::AskNames(const std::shared_ptr<State>& self) {
  if (unanswered.empty() || !names.IsDue()) return;
  names = {absl::Now(), StartDetached([self] {
             self->ResolveNames(&State::users, LookUpUser);
             self->ResolveNames(&State::groups, LookUpGroup);
             absl::MutexLock lock(&self->mutex);
             self->names.is_open = false;
           })};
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
  if (!gids.ok()) return;
  gids->merge(lost);
  const bool mattered = IsInAGroup(membership);
  if (std::exchange(membership.gids, *gids) != *gids &&
      (mattered || IsInAGroup(membership)))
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

void Accounts::SetNames(const AccountNames& names) {
  State& state = *state_;
  absl::MutexLock lock(&state.mutex);
  state.users = CarryOver(names.users, state.users);
  state.groups = CarryOver(names.groups, state.groups);
  state.unanswered.clear();
  state.reported.clear();
  for (const Ids* ids : {&state.users, &state.groups}) {
    for (const auto& [name, id] : *ids) {
      if (uint32_t number = 0; !absl::SimpleAtoi(name, &number))
        state.unanswered.emplace(ids, name);
    }
  }
  for (auto& [uid, membership] : state.memberships)
    membership.question.asked = absl::InfinitePast();
  state.names.asked = absl::InfinitePast();
  state.AskNames(state_);
}

void Accounts::Refresh(uid_t uid, bool is_stranger) {
  State& state = *state_;
  absl::MutexLock lock(&state.mutex);
  state.AskNames(state_);
  if (auto known = state.memberships.find(uid);
      state.groups.empty() ||
      (known != state.memberships.end() && !known->second.question.IsDue()))
    return;
  State::Block& block = state.blocks[uid / kUidsInABlock];
  if (is_stranger &&
      (state.open >= kMaxAsking || block.open >= kMaxAskingInABlock ||
       !block.questions.Admit()))
    return;
  if (is_stranger && state.memberships.size() >= kMaxMemberships)
    std::erase_if(state.memberships, [&](const auto& entry) {
      return !entry.second.question.is_open && !state.IsInAGroup(entry.second);
    });
  if (!StartDetached([self = state_, uid] { self->ResolveGroups(uid); }))
    return;
  state.memberships[uid].question = {absl::Now(), true};
  ++state.open;
  ++block.open;
}

bool Accounts::IsAsking(uid_t uid) const {
  absl::MutexLock lock(&state_->mutex);
  auto known = state_->memberships.find(uid);
  return state_->names.is_open ||
         (known != state_->memberships.end() && known->second.question.is_open);
}

void Accounts::Await(uid_t uid, absl::Duration patience) const {
  State& state = *state_;
  absl::MutexLock lock(&state.mutex);
  auto await = [&](const auto& question) {
    auto is_answered = [&] { return !question().is_open; };
    state.mutex.AwaitWithDeadline(absl::Condition(&is_answered),
                                  question().asked + patience);
  };
  await([&] { return state.names; });
  await([&] {
    auto known = state.memberships.find(uid);
    return known == state.memberships.end() ? Question()
                                            : known->second.question;
  });
}

AccountNames Accounts::NamesOf(uid_t uid) const {
  absl::MutexLock lock(&state_->mutex);
  AccountNames names;
  for (const auto& [name, id] : state_->users) {
    if (id == uid) names.users.insert(name);
  }
  auto known = state_->memberships.find(uid);
  for (const auto& [name, id] : state_->groups) {
    if (id && known != state_->memberships.end() &&
        known->second.gids.contains(*id))
      names.groups.insert(name);
  }
  return names;
}

}  // namespace drawbridge
