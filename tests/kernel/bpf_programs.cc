#include "tests/kernel/bpf_programs.h"

#include <linux/bpf.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <string>

#include "base/unique_fd.h"
#include "glog/logging.h"
#include "privileged-helper/netlink/bpf_calls.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/message.h"
#include "privileged-helper/netlink/socket.h"

namespace drawbridge {
namespace {

UniqueFd Load(bpf_prog_type type, int result, const std::string& name) {
  const std::array<bpf_insn, 2> code = {
      {{.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = result},
       {.code = BPF_JMP | BPF_EXIT}}};
  bpf_attr load;
  std::memset(&load, 0, sizeof(load));
  load.prog_type = type;
  load.insn_cnt = code.size();
  load.insns = reinterpret_cast<uintptr_t>(code.data());
  load.license = reinterpret_cast<uintptr_t>("");
  name.copy(load.prog_name, sizeof(load.prog_name) - 1);
  UniqueFd program(
      static_cast<int>(syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load))));
  PCHECK(program.valid());
  return program;
}

}  // namespace

bool AttachNewTcxProgram(const std::string& link, const std::string& name) {
  const UniqueFd program = Load(BPF_PROG_TYPE_SCHED_CLS, 0, name);
  bpf_attr attach;
  std::memset(&attach, 0, sizeof(attach));
  attach.target_fd = if_nametoindex(link.c_str());
  attach.attach_bpf_fd = program.get();
  attach.attach_type = kTcxIngress;
  return syscall(SYS_bpf, BPF_PROG_ATTACH, &attach, sizeof(attach)) == 0;
}

void AttachNewXdpProgram(const std::string& link, const std::string& name) {
  const UniqueFd program = Load(BPF_PROG_TYPE_XDP, XDP_PASS, name);
  CHECK(NetlinkSocket::Open()
            ->Change(
                LinkRequest(RTM_SETLINK,
                            static_cast<int>(if_nametoindex(link.c_str())))
                    .Put(IFLA_XDP,
                         EncodeAttribute(IFLA_XDP_FD, BytesOf(program.get())) +
                             EncodeAttribute(
                                 IFLA_XDP_FLAGS,
                                 BytesOf(uint32_t{XDP_FLAGS_SKB_MODE}))))
            .ok());
}

}  // namespace drawbridge
