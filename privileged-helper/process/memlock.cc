#include "privileged-helper/process/memlock.h"

#include <sys/resource.h>

#include <cstdint>
#include <optional>

#include "absl/strings/match.h"
#include "base/files.h"

namespace drawbridge {

std::optional<uint64_t> MemlockCeiling() {
  // Real root can raise any limit. In a user namespace nobody can pass the hard
  // one, which this process has inherited from the runtime.
  static const bool kHasRealRoot =
      absl::EndsWith(ReadValue("/proc/self/uid_map"), " 4294967295");
  rlimit limit{};
  if (kHasRealRoot || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
      limit.rlim_max == RLIM_INFINITY)
    return std::nullopt;
  return limit.rlim_max;
}

}  // namespace drawbridge
