#include "privileged-helper/netlink/ebpf_programs.h"

#include <linux/bpf.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "base/unique_fd.h"
#include "privileged-helper/netlink/message.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

// BPF_TCX_INGRESS and BPF_TCX_EGRESS, which older headers lack.
constexpr std::array<uint32_t, 2> kTcxHooks = {46, 47};

// `fill` sets the fields of a zeroed request, which the kernel may then change.
int Bpf(int command, bpf_attr* request, absl::FunctionRef<void()> fill) {
  std::memset(request, 0, sizeof(*request));
  fill();
  return static_cast<int>(syscall(SYS_bpf, command, request, sizeof(*request)));
}

std::string ProgramName(uint32_t id) {
  bpf_attr request;
  const UniqueFd program(
      Bpf(BPF_PROG_GET_FD_BY_ID, &request, [&] { request.prog_id = id; }));
  bpf_prog_info info{};
  Bpf(BPF_OBJ_GET_INFO_BY_FD, &request, [&] {
    request.info.bpf_fd = program.get();
    request.info.info_len = sizeof(info);
    request.info.info = reinterpret_cast<uintptr_t>(&info);
  });
  return info.name;
}

// False if this kernel or this caller cannot ask.
bool AddTcxPrograms(v1::Link* link) {
  for (uint32_t hook : kTcxHooks) {
    std::array<uint32_t, 64> ids = {};  // The most that a hook holds.
    bpf_attr request;
    const int result = Bpf(BPF_PROG_QUERY, &request, [&] {
      request.query.target_fd = link->index();
      request.query.attach_type = hook;
      request.query.prog_ids = reinterpret_cast<uintptr_t>(ids.data());
      request.query.prog_cnt = ids.size();
    });
    if (result != 0) return errno == ENODEV;
    for (uint32_t id : std::span(ids).first(
             std::min<size_t>(request.query.prog_cnt, ids.size())))
      link->add_tcx_programs(ProgramName(id));
  }
  return true;
}

void AddTcFilters(NetlinkSocket* socket, v1::Link* link) {
  for (uint32_t direction : {TC_H_MIN_INGRESS, TC_H_MIN_EGRESS}) {
    const tcmsg header{.tcm_ifindex = link->index(),
                       .tcm_parent = TC_H_MAKE(TC_H_CLSACT, direction)};
    for (const std::string& payload :
         socket->Dump(RTM_GETTFILTER, BytesOf(header))
             .value_or(std::vector<std::string>())) {
      const Attributes filter = Attributes::After<tcmsg>(payload);
      if (filter.Text(TCA_KIND) == "bpf" && filter.Has(TCA_OPTIONS))
        link->add_tc_filters(filter.Nested(TCA_OPTIONS).Text(TCA_BPF_NAME));
    }
  }
}

}  // namespace

void AddEbpfPrograms(NetlinkSocket* socket, std::vector<v1::Link>* links) {
  std::set<int> with_filters;
  socket
      ->Dump(RTM_GETQDISC, BytesOf(tcmsg{}),
             [&](absl::string_view payload) {
               if (Attributes::After<tcmsg>(payload).Text(TCA_KIND) == "clsact")
                 with_filters.insert(FromBytes<tcmsg>(payload).tcm_ifindex);
               return false;
             })
      .IgnoreError();
  bool can_ask_for_tcx = true;
  for (v1::Link& link : *links) {
    if (with_filters.contains(link.index())) AddTcFilters(socket, &link);
    can_ask_for_tcx = can_ask_for_tcx && AddTcxPrograms(&link);
  }
}

}  // namespace drawbridge
