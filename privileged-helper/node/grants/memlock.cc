#include "privileged-helper/node/grants/memlock.h"

#include <sys/resource.h>

#include <cstdint>
#include <optional>

#include "base/this_node.h"

namespace drawbridge {

std::optional<uint64_t> MemlockCeiling() {
  // Real root can raise any limit. In a user namespace nobody can exceed the
  // hard limit, which this process has inherited from the runtime.
  rlimit limit{};
  if (!IsInUserNamespace() || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
      limit.rlim_max == RLIM_INFINITY)
    return std::nullopt;
  return limit.rlim_max;
}

}  // namespace drawbridge
