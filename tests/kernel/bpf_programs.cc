#include "tests/kernel/bpf_programs.h"

#include <linux/bpf.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "glog/logging.h"
#include "inventory/netlink/bpf_queries.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"

namespace drawbridge {
namespace {

// Returns `result`, unless the instructions of `code` have ended it before.
UniqueFd Load(bpf_prog_type type, int result, const std::string& name,
              std::vector<bpf_insn> code = {}) {
  code.push_back({.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = result});
  code.push_back({.code = BPF_JMP | BPF_EXIT});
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

void DenyDeviceMajor(const UniqueFd& cgroup, int major) {
  const UniqueFd program = Load(BPF_PROG_TYPE_CGROUP_DEVICE, 1, "deny_major",
                                {{.code = BPF_LDX | BPF_MEM | BPF_W,
                                  .dst_reg = BPF_REG_2,
                                  .src_reg = BPF_REG_1,
                                  .off = offsetof(bpf_cgroup_dev_ctx, major)},
                                 {.code = BPF_JMP | BPF_JNE | BPF_K,
                                  .dst_reg = BPF_REG_2,
                                  .off = 2,
                                  .imm = major},
                                 {.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                 {.code = BPF_JMP | BPF_EXIT}});
  bpf_attr attach;
  std::memset(&attach, 0, sizeof(attach));
  attach.target_fd = cgroup.get();
  attach.attach_bpf_fd = program.get();
  attach.attach_type = BPF_CGROUP_DEVICE;
  attach.attach_flags = BPF_F_ALLOW_MULTI;
  PCHECK(syscall(SYS_bpf, BPF_PROG_ATTACH, &attach, sizeof(attach)) == 0);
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
