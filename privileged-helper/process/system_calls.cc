#include "privileged-helper/process/system_calls.h"

#include <linux/net.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "glog/logging.h"

namespace drawbridge {
namespace {

// Names, since numbers differ between architectures. Each skips those that it
// lacks.
constexpr absl::string_view kCommonCalls =
    // Memory, threads, signals and time.
    "brk madvise mmap mprotect mremap munmap exit exit_group futex getpid "
    "gettid rseq set_robust_list "
    "sched_getaffinity sched_getparam sched_getscheduler sched_yield getcpu "
    "restart_syscall rt_sigaction "
    "rt_sigprocmask rt_sigreturn rt_sigtimedwait "
    "sigaltstack tgkill clock_getres clock_gettime clock_nanosleep "
    "gettimeofday nanosleep "
    // Who and where we are.
    "getegid geteuid getgid getuid getcwd getrandom prlimit64 sysinfo uname "
    // Files. Landlock says which may be written.
    "access faccessat faccessat2 close fcntl fdatasync flock fstat fstatfs "
    "getdents64 ioctl lseek _llseek lstat newfstatat "
    "openat pread64 read readlink readlinkat readv stat statx write writev "
    "chmod fchmodat mkdir mkdirat rename renameat renameat2 unlink unlinkat "
    // Waiting.
    "epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 inotify_add_watch "
    "inotify_init1 pipe2 poll ppoll "
    // Sockets, of the families below.
    "accept4 bind connect getpeername getsockname getsockopt listen recvfrom "
    "recv recvmsg send sendmsg sendto setsockopt shutdown "
    // To hear of a node's death, and for a thread that may block in a reset.
    "pidfd_open close_range "
    // To see, remove and restore a link's eBPF programs.
    "bpf";

constexpr absl::string_view kDhcpCalls =
    "arch_prctl capset dup2 dup3 execve kill prctl set_tid_address setgroups "
    "setresgid setresuid vfork wait4";

constexpr scmp_datum_t kNewNamespaces =
    CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID |
    CLONE_NEWUSER | CLONE_NEWUTS;

// Only an argument's low half counts for the kernel.
scmp_arg_cmp ArgumentIs(unsigned int index, scmp_datum_t value,
                        scmp_datum_t mask = 0xffffffff) {
  return {index, SCMP_CMP_MASKED_EQ, mask, value};
}

class Filter {
 public:
  Filter(uint32_t architecture, uint32_t default_action)
      : architecture_(architecture),
        context_(seccomp_init(default_action), seccomp_release) {
    CHECK(context_ != nullptr);
    if (architecture == seccomp_arch_native()) return;
    Check(seccomp_arch_remove(context_.get(), SCMP_ARCH_NATIVE));
    Check(seccomp_arch_add(context_.get(), architecture));
  }

  void Add(uint32_t action, absl::string_view names,
           const std::vector<scmp_arg_cmp>& conditions = {}) {
    for (const absl::string_view part : absl::StrSplit(names, ' ')) {
      const std::string name(part);
      const int number = seccomp_syscall_resolve_name(name.c_str());
      CHECK(number != __NR_SCMP_ERROR) << "there is no system call " << name;
      Check(seccomp_rule_add_array(context_.get(), action, number,
                                   conditions.size(), conditions.data()));
      if (action == SCMP_ACT_ALLOW &&
          seccomp_syscall_resolve_name_arch(architecture_, name.c_str()) >= 0)
        allowed_.insert(name);
    }
  }

  void Allow(absl::string_view names,
             const std::vector<scmp_arg_cmp>& conditions = {}) {
    Add(SCMP_ACT_ALLOW, names, conditions);
  }

  absl::Status Use(SeccompAction action) {
    if (status_.ok()) Check(action(context_.get()));
    return status_;
  }

  int allowed_count() const { return static_cast<int>(allowed_.size()); }

 private:
  void Check(int result) {
    status_.Update(absl::ErrnoToStatus(-result, "seccomp"));
  }

  const uint32_t architecture_;
  std::unique_ptr<void, void (*)(scmp_filter_ctx)> context_;
  std::set<std::string> allowed_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<int> BuildSystemCallFilters(SystemCallNeeds needs,
                                           uint32_t architecture,
                                           SeccompAction action) {
  // For each rule about socket, libseccomp allows socketcall's form of it with
  // any arguments. Only another filter can take that back. On s390x the C
  // library needs that form.
  if (architecture == SCMP_ARCH_PPC64LE) {
    Filter socketcall(architecture, SCMP_ACT_ALLOW);
    socketcall.Add(SCMP_ACT_ERRNO(EPERM), "socketcall",
                   {ArgumentIs(0, SYS_SOCKET)});
    RETURN_IF_ERROR(socketcall.Use(action));
  }

  Filter filter(architecture, SCMP_ACT_ERRNO(EPERM));
  filter.Allow(kCommonCalls);
  filter.Allow("setns", {ArgumentIs(1, CLONE_NEWNET)});
  for (const int family : {AF_UNIX, AF_NETLINK})
    filter.Allow("socket", {ArgumentIs(0, family)});
  // Its flags are out of a filter's sight. The C library then falls back on
  // clone.
  filter.Add(SCMP_ACT_ERRNO(ENOSYS), "clone3");
  const unsigned int clone_flags = architecture == SCMP_ARCH_S390X ? 1 : 0;
  if (needs.sends_packets || needs.runs_dhcp_client)
    filter.Allow("socket", {ArgumentIs(0, AF_PACKET)});
  if (needs.sends_packets)
    filter.Allow("socket",
                 {ArgumentIs(0, AF_INET6), ArgumentIs(2, IPPROTO_ICMPV6)});
  if (needs.makes_device_nodes)
    filter.Allow("mknodat", {ArgumentIs(2, S_IFCHR, S_IFMT)});
  if (needs.runs_dhcp_client) {
    filter.Allow(kDhcpCalls);
    filter.Allow("clone", {ArgumentIs(clone_flags, 0, kNewNamespaces)});
    constexpr scmp_datum_t kTypeBits = 0xf;
    for (const int type : {SOCK_DGRAM, SOCK_RAW})
      filter.Allow("socket",
                   {ArgumentIs(0, AF_INET), ArgumentIs(1, type, kTypeBits)});
  } else {
    filter.Allow("clone", {ArgumentIs(clone_flags, CLONE_THREAD,
                                      kNewNamespaces | CLONE_THREAD)});
  }
  RETURN_IF_ERROR(filter.Use(action));
  return filter.allowed_count();
}

absl::StatusOr<int> AllowOnlyListedSystemCalls(SystemCallNeeds needs) {
  return BuildSystemCallFilters(needs, seccomp_arch_native(), seccomp_load);
}

}  // namespace drawbridge
