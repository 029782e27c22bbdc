// Preloaded into a helper, this tries forbidden things from inside the running
// process whenever it gets SIGUSR2. It writes the names of those that were not
// refused into the file named in PROBE, which it has mapped from the start.

#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace {

constexpr size_t kReportSize = 4096;
char* report = nullptr;

void Append(const char* text) {
  std::memcpy(report + std::strlen(report), text, std::strlen(text) + 1);
}

// Where they are allowed, most attempts fail for another reason, and so do no
// harm.
void Note(const char* name, int64_t result) {
  if (result >= 0 || (errno != EPERM && errno != EACCES)) Append(name);
}

int Closed(int fd) { return fd < 0 ? fd : close(fd); }

int Fork() {
  const auto pid = static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  if (pid == 0) _exit(0);
  if (pid > 0) waitpid(pid, nullptr, 0);
  return pid;
}

void Probe(int /*signal*/) {
  const int interrupted_errno = errno;
  Note("unix ", Closed(socket(AF_UNIX, SOCK_STREAM, 0)));
  Note("connect ", connect(-1, nullptr, 0));
  Note("datagram-pair ",
       socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, nullptr));
  Note("netlink ", Closed(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE)));
  Note("tcp ", Closed(socket(AF_INET, SOCK_STREAM, 0)));
  Note("udp ", Closed(socket(AF_INET, SOCK_DGRAM, 0)));
  Note("bpf-query ", syscall(SYS_bpf, BPF_PROG_QUERY, nullptr, 8));
  Note("bpf-load ", syscall(SYS_bpf, BPF_PROG_LOAD, nullptr, 8));
  Note("bpf-map ", syscall(SYS_bpf, BPF_MAP_CREATE, nullptr, 8));
  Note("socket-filter ",
       setsockopt(-1, SOL_SOCKET, SO_ATTACH_FILTER, nullptr, 0));
  Note("terminal ", ioctl(-1, TIOCSTI, ""));
  Note("read-proc ", Closed(open("/proc/version", O_RDONLY)));
  Note("read-etc ", Closed(open("/etc/passwd", O_RDONLY)));
  Note("chmod ", chmod("/absent", 0));
  Note("fork ", Fork());
  Note("execve ", execl("/absent", "absent", nullptr));
  Note("signal ", syscall(SYS_tgkill, INT32_MAX, INT32_MAX, 0));
  Note("setns-net ", setns(-1, CLONE_NEWNET));
  Note("setns-any ", setns(-1, 0));
  Note("mount ", mount("none", "/absent", "tmpfs", 0, nullptr));
  Note("unshare ", unshare(0));
  Note("ptrace ", ptrace(PTRACE_CONT, 0, nullptr, nullptr));
  Append("done");
  errno = interrupted_errno;
}

[[gnu::constructor]] void Install() {
  const int file =
      open(std::getenv("PROBE"), O_RDWR);  // NOLINT(concurrency-mt-unsafe)
  report = static_cast<char*>(
      mmap(nullptr, kReportSize, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  close(file);
  struct sigaction action = {};
  action.sa_handler = Probe;
  action.sa_flags = SA_RESTART;
  sigaction(SIGUSR2, &action, nullptr);
}

}  // namespace
