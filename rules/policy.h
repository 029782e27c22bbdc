#ifndef DRAWBRIDGE_RULES_POLICY_H_
#define DRAWBRIDGE_RULES_POLICY_H_

#include <sys/types.h>

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/terms.h"

namespace drawbridge {

inline constexpr char kOnlyInAJob[] =
    "the host's policy lends that device only within a batch job";

// The administrator's word on what one user may borrow.
class Policy {
 public:
  // `settings` must have been checked. `rules` are the numbers of the rules
  // that name the user.
  Policy(std::shared_ptr<const v1::HostPolicy> settings, std::vector<int> rules)
      : settings_(std::move(settings)), rules_(std::move(rules)) {}

  // The best terms on which any one rule lets a user who has `held` borrow
  // `device` as well. An unknown device (null) and one that no rule matches get
  // the same refusal.
  absl::StatusOr<Terms> Admit(const v1::NetDevice* device,
                              const std::vector<v1::NetDevice>& held) const;

  // Like Admit, for a child of `parent`. `held` has the parent of each held
  // child.
  absl::StatusOr<Terms> AdmitChild(
      const v1::Child& child, const v1::NetDevice* parent,
      const std::vector<v1::NetDevice>& held) const;

  // A free device as a user who has `held` sees it, with the children that they
  // may have and why a rule of theirs lends no more. Nullopt if they may not
  // see it.
  std::optional<v1::NetDevice> Offer(
      const v1::NetDevice& device,
      const std::vector<v1::NetDevice>& held) const;

  // Tells in `shown` how the rules count `device`.
  void AddQuotas(const v1::NetDevice& device, v1::NetDevice* shown) const;

  // A virtual function's settings, from every rule that matches it, for any
  // user; the first rule to have a setting wins. Without trust, the spoof check
  // is always on.
  v1::VfSettings VfSettingsFor(const v1::NetDevice& device,
                               bool is_trusted) const;

  // Without the rules that require a batch job.
  Policy WithoutJob() const;

  bool is_empty() const { return rules_.empty(); }

 private:
  absl::StatusOr<Terms> BestTerms(const v1::NetDevice* device,
                                  const std::vector<v1::NetDevice>& held) const;
  void AddChildTerms(v1::NetDevice* device) const;

  std::shared_ptr<const v1::HostPolicy> settings_;
  std::vector<int> rules_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_POLICY_H_
