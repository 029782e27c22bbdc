#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_REMOTE_POLICY_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_REMOTE_POLICY_H_

#include <functional>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/unique_fd.h"
#include "privileged-helper/host/child_channel.h"
#include "privileged-helper/process/spawn.h"
#include "proto/child_calls.pb.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/policy.h"
namespace drawbridge {

// The policy in force and its members, as drawbridge-settings tells them. Safe
// from any thread.
class RemotePolicy {
 public:
  // `socket` leads to drawbridge-settings. Notifies `changes` when a user's
  // rules have changed.
  RemotePolicy(UniqueFd socket, ChangeSignal* changes)
      : changes_(changes),
        channel_(kSettingsProgram, std::move(socket),
                 std::bind_front(&RemotePolicy::OnMessage, this)) {}

  // After a failure, the old policy stays.
  absl::Status Load(const v1::PolicyFiles& files);

  // Prints what --check-config says of the files.
  absl::Status Check(const v1::PolicyFiles& files);

  // Logs where the rules lend less of `devices` than they match.
  void LogNotes(const v1::NetDeviceList& devices);

  std::shared_ptr<const v1::HostPolicy> settings() const;

  // The user's rules, by the account directory's last answers. Does not wait.
  Policy For(uid_t uid) const;

  // Starts the look-ups that are due, and does not wait for them.
  void Refresh(uid_t uid, bool is_stranger);

  // Like For, but first gives the directory a moment to answer again.
  Policy FreshlyFor(uid_t uid);

  // The start of the latest pending look-up that can change the user's rules;
  // the infinite past if there is none.
  absl::Time AskedAt(uid_t uid) const;

  // Notified whenever a look-up has ended.
  ChangeSignal* answers() { return &answers_; }

 private:
  void OnMessage(v1::PolicyMessage* message);

  ChangeSignal* changes_;
  ChangeSignal answers_;
  mutable absl::Mutex mutex_;
  std::shared_ptr<const v1::HostPolicy> settings_ ABSL_GUARDED_BY(mutex_) =
      std::make_shared<v1::HostPolicy>();
  std::map<uid_t, std::vector<int>> rules_ ABSL_GUARDED_BY(mutex_);
  v1::Members members_ ABSL_GUARDED_BY(mutex_);
  ChildChannel<v1::PolicyRequest, v1::PolicyMessage> channel_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_REMOTE_POLICY_H_
