#include "privileged-helper/restore/bpf_calls.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <set>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "inventory/netlink/bpf_queries.h"

namespace drawbridge {
namespace {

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
    // The XDP and the TCX part of bpf_link_info both start with the ifindex.
    if ((info.type == BPF_LINK_TYPE_XDP || info.type == kTcxLink) &&
        std::cmp_equal(info.xdp.ifindex, index) && ids.contains(info.prog_id))
      Bpf(BPF_LINK_DETACH, &request,
          [&] { request.link_detach.link_fd = link.get(); });
  }
}

}  // namespace drawbridge
