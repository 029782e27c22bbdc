#ifndef DRAWBRIDGE_RULES_POD_GUARD_H_
#define DRAWBRIDGE_RULES_POD_GUARD_H_

#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

namespace drawbridge {

// The helper's name as a plugin of the runtime.
inline constexpr char kNriPluginName[] = "drawbridge";

// On a pod: the plugins without which the runtime's validator creates none of
// its containers, as a YAML list.
inline constexpr char kRequiredPluginsAnnotation[] =
    "required-plugins.noderesource.dev";

// On a pod: the claims that it lists by name, and so may share, joined by
// commas.
inline constexpr char kSharedClaimsAnnotation[] =
    "drawbridge.dra/shared-claims";

// Whether a runtime of this name and version has NRI's validators.
inline bool HasValidators(absl::string_view runtime,
                          absl::string_view version) {
  const std::vector<absl::string_view> parts =
      absl::StrSplit(absl::StripPrefix(version, "v"), '.');
  std::pair<int, int> number;
  return parts.size() >= 2 && absl::SimpleAtoi(parts[0], &number.first) &&
         absl::SimpleAtoi(parts[1], &number.second) &&
         ((runtime == "containerd" && number >= std::pair(2, 2)) ||
          (runtime == "cri-o" && number >= std::pair(1, 34)));
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_POD_GUARD_H_
