// Changes to the eBPF programs of a link, which take real root.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_BPF_CALLS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_BPF_CALLS_H_

#include <cstdint>
#include <set>

#include "absl/status/status.h"
namespace drawbridge {

// Puts the program after the others of the hook.
absl::Status AttachTcx(int index, uint32_t hook, uint32_t id);
absl::Status DetachTcx(int index, uint32_t hook, uint32_t id);

// Ends each BPF link, pinned or not, that attaches one of `ids` to the link
// `index`.
void DetachBpfLinks(int index, const std::set<uint32_t>& ids);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_BPF_CALLS_H_
