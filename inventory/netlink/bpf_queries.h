// The bpf system call, as far as links need it. The call needs real root, and
// knows a link by its index in the calling thread's network namespace.

#ifndef DRAWBRIDGE_INVENTORY_NETLINK_BPF_QUERIES_H_
#define DRAWBRIDGE_INVENTORY_NETLINK_BPF_QUERIES_H_

#include <linux/bpf.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/unique_fd.h"
#include "proto/device.pb.h"

namespace drawbridge {

// BPF_TCX_INGRESS and BPF_TCX_EGRESS, which older headers lack.
inline constexpr uint32_t kTcxIngress = 46;
inline constexpr uint32_t kTcxEgress = 47;

// Invalid if the program has been freed. Holding the descriptor keeps the
// program loaded.
UniqueFd OpenProgram(uint32_t id);

std::string ProgramName(uint32_t id);

// The ids of the programs at a hook, in their order.
absl::StatusOr<std::vector<uint32_t>> TcxPrograms(int index, uint32_t hook);

// Names the TCX programs of the link, if the kernel tells this caller.
void AddTcxPrograms(v1::Link* link);

// `fill` sets the fields of a zeroed request, which the kernel may then change.
int Bpf(int command, bpf_attr* request, absl::FunctionRef<void()> fill);

template <typename Info>
Info InfoOf(const UniqueFd& object) {
  Info info;
  std::memset(&info, 0, sizeof(info));
  bpf_attr request;
  Bpf(BPF_OBJ_GET_INFO_BY_FD, &request, [&] {
    request.info.bpf_fd = object.get();
    request.info.info_len = sizeof(info);
    request.info.info = reinterpret_cast<uintptr_t>(&info);
  });
  return info;
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_NETLINK_BPF_QUERIES_H_
