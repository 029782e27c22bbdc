#include "privileged-helper/netlink/bpf_calls.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/unique_fd.h"

namespace drawbridge {
namespace {

// `fill` sets the fields of a zeroed request, which the kernel may then change.
int Bpf(int command, bpf_attr* request, absl::FunctionRef<void()> fill) {
  std::memset(request, 0, sizeof(*request));
  fill();
  return static_cast<int>(syscall(SYS_bpf, command, request, sizeof(*request)));
}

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

absl::Status ChangeTcx(int command, int index, uint32_t hook, uint32_t id) {
  const UniqueFd program = OpenProgram(id);
  bpf_attr request;
  const bool is_done = program.valid() && Bpf(command, &request, [&] {
                                            request.target_fd = index;
                                            request.attach_bpf_fd =
                                                program.get();
                                            request.attach_type = hook;
                                          }) == 0;
  return is_done ? absl::OkStatus()
                 : ErrnoStatus(absl::StrCat("the TCX program ", id));
}

}  // namespace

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

absl::Status AttachTcx(int index, uint32_t hook, uint32_t id) {
  return ChangeTcx(BPF_PROG_ATTACH, index, hook, id);
}

absl::Status DetachTcx(int index, uint32_t hook, uint32_t id) {
  return ChangeTcx(BPF_PROG_DETACH, index, hook, id);
}

void DetachBpfLinks(int index, const std::set<uint32_t>& ids) {
  constexpr uint32_t kTcxLink = 11;
  bpf_attr request;
  for (uint32_t id = 0;
       !ids.empty() && Bpf(BPF_LINK_GET_NEXT_ID, &request,
                           [&] { request.start_id = id; }) == 0;) {
    id = request.next_id;
    const UniqueFd link(
        Bpf(BPF_LINK_GET_FD_BY_ID, &request, [&] { request.link_id = id; }));
    const auto info = InfoOf<bpf_link_info>(link);
    // Both kinds start with the link's index.
    if ((info.type == BPF_LINK_TYPE_XDP || info.type == kTcxLink) &&
        std::cmp_equal(info.xdp.ifindex, index) && ids.contains(info.prog_id))
      Bpf(BPF_LINK_DETACH, &request,
          [&] { request.link_detach.link_fd = link.get(); });
  }
}

}  // namespace drawbridge
