#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_H_

#include <sys/types.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "privileged-helper/lending/lender.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// The administrator's word on who may borrow what. Names are looked up once,
// when the file is read; group membership is looked up for each request.
class Policy {
 public:
  // Allows nothing.
  Policy() = default;

  static absl::StatusOr<Policy> Parse(const std::string& text,
                                      absl::string_view file_name);

  // Also refuses a file that someone other than root could have written.
  static absl::StatusOr<Policy> Load(const std::string& path);

  // The policy as it applies to one user.
  Policy For(uid_t uid) const;

  // Whether any rule lets a user who has `held` borrow `device` as well. An
  // unknown device (null) and a forbidden one get the same answer.
  absl::StatusOr<Lender::Trust> Admit(
      const v1::Device* device, const std::vector<v1::Device>& held) const;

  // The same for a child of `parent`, where `held` has the parent of each
  // child.
  absl::StatusOr<Lender::Trust> AdmitChild(
      const v1::Child& child, const v1::Device* parent,
      const std::vector<v1::Device>& held) const;

  // Tells `device` which children of it may be had.
  void AddChildTerms(v1::Device* device) const;

  // From every rule that lends the device whole; the first to name a setting
  // wins.
  v1::VfSettings VfSettingsFor(const v1::Device& device) const;

  // Names that match nobody. They do not fail Parse, or one deleted account
  // would shut everyone out at the next start.
  const absl::Status& unknown_names() const { return unknown_names_; }

  size_t rule_count() const { return rules_.size(); }
  bool has_untrusted_rule() const {
    return std::ranges::any_of(rules_, [](const Rule& rule) {
      return !rule.terms.trusted() && !rule.terms.has_children();
    });
  }
  absl::Duration reservation_time() const { return reservation_time_; }

 private:
  struct Rule {
    v1::HostPolicy::Rule terms;
    std::set<uid_t> uids;
    std::set<gid_t> gids;
  };

  std::vector<Rule> rules_;
  absl::Status unknown_names_;
  absl::Duration reservation_time_ = absl::Minutes(5);
};

// The policy in force. Safe from any thread.
class CurrentPolicy {
 public:
  std::shared_ptr<const Policy> Get() const {
    absl::MutexLock lock(&mutex_);
    return policy_;
  }

  void Set(Policy policy) {
    absl::MutexLock lock(&mutex_);
    policy_ = std::make_shared<Policy>(std::move(policy));
  }

 private:
  mutable absl::Mutex mutex_;
  std::shared_ptr<const Policy> policy_ ABSL_GUARDED_BY(mutex_) =
      std::make_shared<Policy>();
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_H_
