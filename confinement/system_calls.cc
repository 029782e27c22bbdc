#include "confinement/system_calls.h"

#include <linux/net.h>
#include <sched.h>

#include <cerrno>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "glog/logging.h"

namespace drawbridge {
namespace {

constexpr absl::string_view kBasicCalls =
    // Memory, threads, signals and time.
    "brk madvise mmap mprotect mremap munmap exit exit_group futex getpid "
    "gettid rseq set_robust_list sched_getaffinity sched_getparam "
    "sched_getscheduler sched_yield getcpu restart_syscall rt_sigaction "
    "rt_sigprocmask rt_sigreturn rt_sigtimedwait sigaltstack clock_getres "
    "clock_gettime clock_nanosleep gettimeofday nanosleep getrandom "
    // Descriptors, and waiting for them.
    "close read readv write writev epoll_create1 epoll_ctl epoll_pwait "
    "epoll_wait eventfd2 poll ppoll "
    // Sockets that are open.
    "getpeername getsockname getsockopt recv recvfrom recvmsg send sendmsg "
    "sendto shutdown";

constexpr scmp_datum_t kNewNamespaces =
    CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID |
    CLONE_NEWUSER | CLONE_NEWUTS;

}  // namespace

SystemCallFilter::Context SystemCallFilter::NewContext(
    uint32_t default_action) {
  Context context(seccomp_init(default_action), seccomp_release);
  CHECK(context != nullptr);
  Check(seccomp_attr_set(context.get(), SCMP_FLTATR_CTL_TSYNC, 1));
  if (architecture_ == seccomp_arch_native()) return context;
  Check(seccomp_arch_remove(context.get(), SCMP_ARCH_NATIVE));
  Check(seccomp_arch_add(context.get(), architecture_));
  return context;
}

SystemCallFilter::SystemCallFilter(uint32_t architecture)
    : architecture_(architecture), context_(NewContext(SCMP_ACT_ERRNO(EPERM))) {
  Allow(kBasicCalls);
  Allow("clone", {ArgumentIs(clone_flags_index(), CLONE_THREAD,
                             kNewNamespaces | CLONE_THREAD)});
  // The flags of clone3 are out of a filter's sight. The C library then falls
  // back on clone.
  Check(seccomp_rule_add_array(context_.get(), SCMP_ACT_ERRNO(ENOSYS),
                               seccomp_syscall_resolve_name("clone3"), 0,
                               nullptr));
}

void SystemCallFilter::Allow(absl::string_view names,
                             const std::vector<scmp_arg_cmp>& conditions) {
  for (const absl::string_view part : absl::StrSplit(names, ' ')) {
    const std::string name(part);
    const int number = seccomp_syscall_resolve_name(name.c_str());
    CHECK(number != __NR_SCMP_ERROR) << "there is no system call " << name;
    Check(seccomp_rule_add_array(context_.get(), SCMP_ACT_ALLOW, number,
                                 conditions.size(), conditions.data()));
    if (seccomp_syscall_resolve_name_arch(architecture_, name.c_str()) >= 0)
      allowed_.insert(name);
  }
}

void SystemCallFilter::AllowWith(absl::string_view name, unsigned int index,
                                 std::initializer_list<scmp_datum_t> values) {
  for (const scmp_datum_t value : values)
    Allow(name, {ArgumentIs(index, value)});
}

void SystemCallFilter::AllowFork() {
  Allow("clone", {ArgumentIs(clone_flags_index(), 0, kNewNamespaces)});
  Allow("vfork");
}

absl::Status SystemCallFilter::Use(
    absl::FunctionRef<int(scmp_filter_ctx)> action) {
  // For each rule about a socket's call, libseccomp allows socketcall's form of
  // it with any arguments. Only another filter can take that back. On s390x the
  // C library needs that form.
  if (architecture_ == SCMP_ARCH_PPC64LE) {
    const Context socketcall = NewContext(SCMP_ACT_ALLOW);
    for (const int call : {SYS_SOCKET, SYS_SOCKETPAIR, SYS_SETSOCKOPT}) {
      const scmp_arg_cmp condition = ArgumentIs(0, call);
      Check(seccomp_rule_add_array(socketcall.get(), SCMP_ACT_ERRNO(EPERM),
                                   seccomp_syscall_resolve_name("socketcall"),
                                   1, &condition));
    }
    if (status_.ok()) Check(action(socketcall.get()));
  }
  if (status_.ok()) Check(action(context_.get()));
  return status_;
}

}  // namespace drawbridge
