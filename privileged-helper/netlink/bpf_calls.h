// The bpf system call, as far as links need it. It takes real root, and knows a
// link by its index in the calling thread's network namespace.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_BPF_CALLS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_BPF_CALLS_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/unique_fd.h"

namespace drawbridge {

// BPF_TCX_INGRESS and BPF_TCX_EGRESS, which older headers lack.
inline constexpr uint32_t kTcxIngress = 46;
inline constexpr uint32_t kTcxEgress = 47;

// Invalid if the program has been freed. While it is open, it is not.
UniqueFd OpenProgram(uint32_t id);

std::string ProgramName(uint32_t id);

// The ids of the programs at a hook, in their order.
absl::StatusOr<std::vector<uint32_t>> TcxPrograms(int index, uint32_t hook);

// Puts it after the others.
absl::Status AttachTcx(int index, uint32_t hook, uint32_t id);
absl::Status DetachTcx(int index, uint32_t hook, uint32_t id);

// Ends each BPF link, pinned or not, that holds one of the programs on the
// link.
void DetachBpfLinks(int index, const std::set<uint32_t>& ids);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_BPF_CALLS_H_
