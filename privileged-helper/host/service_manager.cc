#include "privileged-helper/host/service_manager.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/command_line.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "privileged-helper/host/descriptor_passing.h"

namespace drawbridge {

ServiceManager ServiceManager::FromEnvironment() {
  constexpr int kFirstPassed = 3;
  ServiceManager manager;
  if (size_t count = 0; Environment("LISTEN_PID") == std::to_string(getpid()) &&
                        absl::SimpleAtoi(Environment("LISTEN_FDS"), &count)) {
    std::vector<std::string> names =
        absl::StrSplit(Environment("LISTEN_FDNAMES"), ':');
    names.resize(count);
    for (int fd = kFirstPassed; const std::string& name : names) {
      fcntl(fd, F_SETFD, FD_CLOEXEC);
      manager.passed_.emplace(name, UniqueFd(fd++));
    }
  }
  std::string path = Environment("NOTIFY_SOCKET");
  if (path.empty()) return manager;
  if (path[0] == '@') path[0] = '\0';
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size = path.copy(address.sun_path, sizeof(address.sun_path));
  manager.socket_ = UniqueFd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  manager.address_ = std::string(reinterpret_cast<const char*>(&address),
                                 offsetof(sockaddr_un, sun_path) + size);
  return manager;
}

void ServiceManager::Store(const std::string& name, int fd) const {
  Notify("FDSTORE=1\nFDNAME=" + name, {fd});
}

void ServiceManager::Discard(const std::string& name) const {
  Notify("FDSTOREREMOVE=1\nFDNAME=" + name, {});
}

void ServiceManager::Notify(std::string message,
                            const std::vector<int>& fds) const {
  if (!socket_.valid()) return;
  // Each message is addressed, since systemd may have made its socket anew.
  if (!SendWithDescriptors(socket_, std::move(message), fds, 0, address_))
    LogIfError(ErrnoStatus("tell systemd"), "a restart may lose a namespace");
}

}  // namespace drawbridge
