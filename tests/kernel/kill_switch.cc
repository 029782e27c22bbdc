// Preloaded into a helper, this kills it just before one of its changes to the
// journal, the CDI folder or the kernel. The file named in KILL_SWITCH arms it,
// and holds the number of that change.

#include <dlfcn.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace {

void CountChange() {
  static std::atomic<int> changes = 0;
  const char* file =
      std::getenv("KILL_SWITCH");  // NOLINT(concurrency-mt-unsafe)
  if (int fatal = 0; file != nullptr && std::ifstream(file) >> fatal &&
                     ++changes >= fatal && raise(SIGKILL) != 0)
    std::abort();
}

bool ChangesTheKernel(const msghdr& message) {
  if (message.msg_name == nullptr ||
      static_cast<sockaddr*>(message.msg_name)->sa_family != AF_NETLINK)
    return false;
  // The types come in fours: new, delete, get and set.
  return static_cast<nlmsghdr*>(message.msg_iov[0].iov_base)->nlmsg_type % 4 !=
         RTM_GETLINK % 4;
}

template <typename Function>
Function* Original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int rename(const char* from, const char* to) noexcept {
  CountChange();
  return Original<decltype(rename)>("rename")(from, to);
}

int unlink(const char* path) noexcept {
  if (access(path, F_OK) == 0) CountChange();
  return Original<decltype(unlink)>("unlink")(path);
}

ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  if (ChangesTheKernel(*message)) CountChange();
  return Original<decltype(sendmsg)>("sendmsg")(socket, message, flags);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
