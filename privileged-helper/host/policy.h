#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_H_

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "privileged-helper/host/accounts.h"
#include "privileged-helper/lending/terms.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// The administrator's word on who may borrow what.
class Policy {
 public:
  // `settings` must have been checked.
  explicit Policy(v1::HostPolicy settings = {});

  // Every word of its `users` and `groups`.
  AccountNames names() const;

  // The policy as it applies to the user whom `names` mean.
  Policy For(const AccountNames& names) const;

  // Whether any rule lets a user who has `held` borrow `device` as well, and on
  // the best terms of any one rule. An unknown device (null) and one that no
  // rule matches get the same answer.
  absl::StatusOr<Terms> Admit(const v1::NetDevice* device,
                              const std::vector<v1::NetDevice>& held) const;

  // The same for a child of `parent`, where `held` has the parent of each
  // child.
  absl::StatusOr<Terms> AdmitChild(
      const v1::Child& child, const v1::NetDevice* parent,
      const std::vector<v1::NetDevice>& held) const;

  // A free device as such a user sees it, with the children that they may have
  // and why a rule of theirs lends no more. Nothing if it is not their
  // business.
  std::optional<v1::NetDevice> Offer(
      const v1::NetDevice& device,
      const std::vector<v1::NetDevice>& held) const;

  // Tells in `shown` how the rules count `device`.
  void AddQuotas(const v1::NetDevice& device, v1::NetDevice* shown) const;

  // From every rule that matches the device, whomever it names; the first to
  // have a setting wins. Without trust, the spoof check is on regardless.
  v1::VfSettings VfSettingsFor(const v1::NetDevice& device,
                               bool is_trusted) const;

  // For the administrator: each rule that lends less of `devices` than it
  // matches, and the field that would change that.
  std::vector<std::string> Notes(
      const std::vector<v1::NetDevice>& devices) const;

  bool is_empty() const { return rules_.empty(); }
  int rule_count() const { return static_cast<int>(rules_.size()); }
  absl::Duration reservation_time() const;

 private:
  absl::StatusOr<Terms> BestTerms(const v1::NetDevice* device,
                                  const std::vector<v1::NetDevice>& held) const;
  void AddChildTerms(v1::NetDevice* device) const;

  std::shared_ptr<const v1::HostPolicy> settings_;
  // The numbers of those that apply.
  std::vector<int> rules_;
};

// The policy in force, and the accounts that it names. Safe from any thread.
class CurrentPolicy {
 public:
  // Tells `changes` when a user's rules may have changed.
  explicit CurrentPolicy(ChangeSignal* changes)
      : changes_(changes), accounts_([changes] { changes->Notify(); }) {}

  void Set(Policy policy);

  // By what the account database has last said. It does not wait.
  Policy For(uid_t uid) const;

  // The same, after giving that database a moment to say it again.
  Policy FreshlyFor(uid_t uid);

  Accounts* accounts() { return &accounts_; }

 private:
  ChangeSignal* changes_;
  mutable absl::Mutex mutex_;
  Policy policy_ ABSL_GUARDED_BY(mutex_);
  Accounts accounts_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_H_
