#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_MEMLOCK_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_MEMLOCK_H_

#include <cstdint>
#include <optional>

namespace drawbridge {

// The most memory that the runtime can let a container lock; nothing if there
// is no limit.
std::optional<uint64_t> MemlockCeiling();

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_MEMLOCK_H_
