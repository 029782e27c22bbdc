#include "confinement/capabilities.h"

#include <cap-ng.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/files.h"
#include "base/status.h"
#include "glog/logging.h"

namespace drawbridge {

absl::StatusOr<bool> KeepOnlyCapabilities(const std::vector<int>& needed,
                                          const std::vector<int>& further) {
  CHECK(ListDirectory("/proc/self/task").size() == 1)
      << "a thread started too early";
  if (capng_get_caps_process() != 0)
    return ErrnoStatus("read the capabilities");
  auto is_permitted = [](int one) {
    return capng_have_capability(CAPNG_PERMITTED, one) != 0;
  };
  if (!std::ranges::all_of(needed, is_permitted)) {
    return absl::PermissionDeniedError(
        "this program needs " +
        absl::StrJoin(needed, " and ", [](std::string* text, int one) {
          absl::StrAppend(text, "CAP_",
                          absl::AsciiStrToUpper(capng_capability_to_name(one)));
        }));
  }
  // Without CAP_SETPCAP, whoever started us has chosen the bounding set.
  const bool can_bound =
      capng_have_capability(CAPNG_EFFECTIVE, CAP_SETPCAP) != 0;
  std::vector<int> wanted = needed;
  const bool has_further =
      !further.empty() && std::ranges::all_of(further, is_permitted);
  if (has_further) wanted.insert(wanted.end(), further.begin(), further.end());
  capng_clear(CAPNG_SELECT_BOTH);
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): a bit set.
  const auto sets = static_cast<capng_type_t>(
      CAPNG_EFFECTIVE | CAPNG_PERMITTED | CAPNG_BOUNDING_SET);
  uint64_t kept = 0;
  for (const int one : wanted) {
    capng_update(CAPNG_ADD, sets, one);
    kept |= uint64_t{1} << one;
  }
  if (capng_apply(can_bound ? CAPNG_SELECT_BOTH : CAPNG_SELECT_CAPS) != 0 ||
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
    return ErrnoStatus("drop capabilities");
  }

  const std::string status = ReadValue("/proc/self/status");

  for (const char* set : {"CapPrm", "CapEff"}) {
    if (!absl::StrContains(status, absl::StrFormat("%s:\t%016x", set, kept)))
      return absl::InternalError(absl::StrCat(set, " is not what was set"));
  }
  return has_further;
}

}  // namespace drawbridge
