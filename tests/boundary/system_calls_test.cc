// Runs the filters of architectures that no test machine has.

#include "confinement/system_calls.h"

#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/net.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

#include "base/testing/matchers.h"
#include "base/unique_fd.h"
#include "gtest/gtest.h"
#include "privileged-helper/host/confinement.h"
#include "privileged-helper/node/system_calls.h"

namespace drawbridge {
namespace {

using Program = std::vector<sock_filter>;

// Knows the instructions that libseccomp writes.
uint32_t Interpret(const Program& program, const seccomp_data& call) {
  uint32_t value = 0;
  for (size_t at = 0;; ++at) {
    const sock_filter& step = program.at(at);
    switch (step.code) {
      case BPF_LD | BPF_W | BPF_ABS:
        std::memcpy(&value, reinterpret_cast<const char*>(&call) + step.k, 4);
        break;
      case BPF_ALU | BPF_AND:
        value &= step.k;
        break;
      case BPF_JMP:
        at += step.k;
        break;
      case BPF_JMP | BPF_JEQ:
        at += value == step.k ? step.jt : step.jf;
        break;
      default:
        EXPECT_EQ(step.code, BPF_RET);
        return step.k;
    }
  }
}

using MakeFilter = SystemCallFilter (*)(uint32_t architecture);

SystemCallFilter OfNodeHelper(uint32_t architecture) {
  return NodeHelperFilter({.has_network = true}, architecture);
}

bool Allows(MakeFilter make, uint32_t architecture, int number,
            uint64_t first_argument = 0) {
  std::vector<Program> programs;
  EXPECT_OK(make(architecture).Use([&](void* filter) {
    const UniqueFd file(memfd_create("filter", MFD_CLOEXEC));
    const int result = seccomp_export_bpf(filter, file.get());
    Program& program = programs.emplace_back(BPF_MAXINSNS);
    EXPECT_GT(pread(file.get(), program.data(),
                    program.size() * sizeof(sock_filter), 0),
              0);
    return result;
  }));
  return std::ranges::all_of(programs, [&](const Program& program) {
    return Interpret(program, {.nr = number,
                               .arch = architecture,
                               .args = {first_argument}}) == SECCOMP_RET_ALLOW;
  });
}

TEST(SystemCalls, OnPpc64leSocketsWorkAndNoIpSocketOpened) {
  // The numbers are those of the kernel's table for PowerPC.
  constexpr int kMount = 21;
  constexpr int kSocketcall = 102;
  constexpr int kLlseek = 140;
  constexpr int kSocket = 326;
  constexpr int kSend = 334;
  constexpr int kRecv = 336;
  for (const int number : {kLlseek, kSend, kRecv})
    EXPECT_TRUE(Allows(OfNodeHelper, SCMP_ARCH_PPC64LE, number)) << number;
  EXPECT_FALSE(Allows(OfNodeHelper, SCMP_ARCH_PPC64LE, kMount));
  EXPECT_TRUE(Allows(OfNodeHelper, SCMP_ARCH_PPC64LE, kSocket, AF_UNIX));
  EXPECT_FALSE(Allows(OfNodeHelper, SCMP_ARCH_PPC64LE, kSocket, AF_INET));
  EXPECT_FALSE(
      Allows(OfNodeHelper, SCMP_ARCH_PPC64LE, kSocketcall, SYS_SOCKET));
}

TEST(SystemCalls, OnPpc64leTheRootProcessConnectsToNothing) {
  constexpr int kSocketcall = 102;
  constexpr int kSocket = 326;
  constexpr int kConnect = 328;
  constexpr int kBpf = 361;
  auto allows = std::bind_front(Allows, RootProcessFilter, SCMP_ARCH_PPC64LE);
  EXPECT_TRUE(allows(kSocket, AF_NETLINK));
  EXPECT_TRUE(allows(kBpf, BPF_PROG_QUERY));
  EXPECT_FALSE(allows(kBpf, BPF_PROG_LOAD));
  EXPECT_FALSE(allows(kSocket, AF_UNIX));
  EXPECT_FALSE(allows(kConnect, 0));
  for (const int call : {SYS_SOCKET, SYS_SOCKETPAIR, SYS_CONNECT})
    EXPECT_FALSE(allows(kSocketcall, call));
}

TEST(SystemCalls, OnArm64NoIpSocketIsOpened) {
  constexpr int kSocket = 198;
  EXPECT_TRUE(Allows(OfNodeHelper, SCMP_ARCH_AARCH64, kSocket, AF_NETLINK));
  EXPECT_FALSE(Allows(OfNodeHelper, SCMP_ARCH_AARCH64, kSocket, AF_INET6));
}

}  // namespace
}  // namespace drawbridge
