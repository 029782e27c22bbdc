// The matching half of udev's rules.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_UDEV_RULE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_UDEV_RULE_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "unprivileged-agent/dev/udev_device.h"

namespace drawbridge {

struct UdevTerm {
  enum class Key { kDevpath, kKernel, kSubsystem, kDriver, kTag, kAttr, kEnv };

  Key key = Key::kKernel;
  // The name of the attribute or the variable.
  std::string argument;
  // The device or an ancestor must match, and the same one for all such terms.
  bool is_on_ancestors = false;
  bool is_negated = false;
  // Globs, of which one must match.
  std::vector<std::string> alternatives;
  // From 1.
  size_t column = 0;

  // Whether only udev's database can answer it.
  bool NeedsDatabase() const;
};

using UdevRule = std::vector<UdevTerm>;

// A failure starts with the column at which the rule stops making sense.
absl::StatusOr<UdevRule> ParseUdevRule(absl::string_view text);

// As udev would say, but that no ancestor lets in what a nearer one has kept
// out.
bool RuleMatches(const UdevRule& rule, const UdevDevice& device);

// Whether one of the rule's negated terms about the device itself keeps this
// one out.
bool RuleExcludes(const UdevRule& rule, const UdevDevice& device);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_UDEV_RULE_H_
