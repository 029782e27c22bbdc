#include "inventory/netlink/bpf_queries.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "proto/device.pb.h"

namespace drawbridge {

int Bpf(int command, bpf_attr* request, absl::FunctionRef<void()> fill) {
  std::memset(request, 0, sizeof(*request));
  fill();
  return static_cast<int>(syscall(SYS_bpf, command, request, sizeof(*request)));
}

UniqueFd OpenProgram(uint32_t id) {
  bpf_attr request;
  return UniqueFd(
      Bpf(BPF_PROG_GET_FD_BY_ID, &request, [&] { request.prog_id = id; }));
}

std::string ProgramName(uint32_t id) {
  return InfoOf<bpf_prog_info>(OpenProgram(id)).name;
}

absl::StatusOr<std::vector<uint32_t>> TcxPrograms(int index, uint32_t hook) {
  std::vector<uint32_t> ids(64);  // The most that a hook holds.

  bpf_attr request;
  if (Bpf(BPF_PROG_QUERY, &request, [&] {
        request.query.target_fd = index;
        request.query.attach_type = hook;
        request.query.prog_ids = reinterpret_cast<uintptr_t>(ids.data());
        request.query.prog_cnt = ids.size();
      }) != 0)
    return errno == ENODEV
               ? absl::StatusOr<std::vector<uint32_t>>(std::vector<uint32_t>())
               : ErrnoStatus("list TCX programs");
  ids.resize(std::min<size_t>(request.query.prog_cnt, ids.size()));
  return ids;
}

void AddTcxPrograms(v1::Link* link) {
  for (const uint32_t hook : {kTcxIngress, kTcxEgress}) {
    for (const uint32_t id :
         TcxPrograms(link->index(), hook).value_or(std::vector<uint32_t>()))
      link->add_tcx_programs(ProgramName(id));
  }
}

}  // namespace drawbridge
