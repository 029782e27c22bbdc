#include "privileged-helper/host/remote_policy.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "proto/child_calls.pb.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/policy.h"

namespace drawbridge {

void RemotePolicy::OnMessage(v1::PolicyMessage* message) {
  if (!message->has_members()) return;
  std::map<uid_t, std::vector<int>> rules;
  for (const auto& [uid, own] : message->members().rules())
    rules[uid].assign(own.numbers().begin(), own.numbers().end());
  absl::MutexLock lock(&mutex_);
  if (message->has_policy())
    settings_ = std::make_shared<v1::HostPolicy>(message->policy());
  if (message->has_policy() || rules != rules_) changes_->Notify();
  rules_ = std::move(rules);
  members_.Swap(message->mutable_members());
  answers_.Notify();
}

absl::Status RemotePolicy::Load(const v1::PolicyFiles& files) {
  v1::PolicyRequest request;
  *request.mutable_load() = files;
  return channel_.Call(request);
}

absl::Status RemotePolicy::Check(const v1::PolicyFiles& files) {
  v1::PolicyRequest request;
  *request.mutable_check() = files;
  return channel_.Call(request);
}

void RemotePolicy::LogNotes(const v1::NetDeviceList& devices) {
  v1::PolicyRequest request;
  *request.mutable_log_notes() = devices;
  channel_.Call(request).IgnoreError();
}

std::shared_ptr<const v1::HostPolicy> RemotePolicy::settings() const {
  absl::MutexLock lock(&mutex_);
  return settings_;
}

Policy RemotePolicy::For(uid_t uid) const {
  absl::MutexLock lock(&mutex_);
  auto found = rules_.find(uid);
  return {settings_,
          found == rules_.end() ? std::vector<int>() : found->second};
}

void RemotePolicy::Refresh(uid_t uid, bool is_stranger) {
  v1::PolicyRequest request;
  is_stranger ? request.set_refresh_stranger(uid)
              : request.set_refresh_user(uid);
  channel_.Call(request, absl::Seconds(10)).IgnoreError();
}

absl::Time RemotePolicy::AskedAt(uid_t uid) const {
  absl::MutexLock lock(&mutex_);
  auto groups = members_.groups_asked_at().find(uid);
  const int64_t latest =
      std::max(members_.names_asked_at(),
               groups == members_.groups_asked_at().end() ? 0 : groups->second);
  return latest == 0 ? absl::InfinitePast() : absl::FromUnixMicros(latest);
}

Policy RemotePolicy::FreshlyFor(uid_t uid) {
  constexpr absl::Duration kPatience = absl::Milliseconds(500);
  Refresh(uid, /*is_stranger=*/false);
  // While the directory hangs, only the first call waits.
  const absl::Time limit = AskedAt(uid) + kPatience;
  for (uint64_t seen = 0; absl::Now() < limit &&
                          answers_.Wait(&seen, limit - absl::Now()) &&
                          AskedAt(uid) != absl::InfinitePast();)
    continue;
  return For(uid);
}

}  // namespace drawbridge
