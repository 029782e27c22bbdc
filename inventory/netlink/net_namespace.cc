#include "inventory/netlink/net_namespace.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "glog/logging.h"

namespace drawbridge {
namespace {

uint64_t InodeOf(const UniqueFd& fd) {
  struct stat status = {};
  PCHECK(fstat(fd.get(), &status) == 0);
  return status.st_ino;
}

uint64_t InodeOf(const char* own_namespace) {
  struct stat status = {};
  PCHECK(stat(own_namespace, &status) == 0) << own_namespace;
  return status.st_ino;
}

}  // namespace

NetNamespace::NetNamespace(UniqueFd fd)
    : fd_(std::move(fd)), inode_(InodeOf(fd_)) {}

absl::StatusOr<NetNamespace> NetNamespace::Open(const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenFile(path, O_RDONLY | O_NONBLOCK));
  absl::StatusOr<NetNamespace> opened = Adopt(std::move(fd));
  if (!opened.ok()) return WithContext(opened.status(), Printable(path));
  return opened;
}

absl::StatusOr<NetNamespace> NetNamespace::Adopt(UniqueFd fd) {
  if (ioctl(fd.get(), NS_GET_NSTYPE) != CLONE_NEWNET)
    return absl::NotFoundError("not a network namespace");
  return NetNamespace(std::move(fd));
}

absl::StatusOr<NetNamespace> NetNamespace::Duplicate() const {
  UniqueFd copy(fcntl(fd(), F_DUPFD_CLOEXEC, 0));
  if (!copy.valid()) return ErrnoStatus("keep a network namespace open");
  return NetNamespace(std::move(copy));
}

absl::StatusOr<NetNamespace> NetNamespace::OfPeer(const UniqueFd& connection) {
  UniqueFd fd(ioctl(connection.get(), SIOCGSKNS));
  if (!fd.valid()) return ErrnoStatus("find the caller's network namespace");
  return NetNamespace(std::move(fd));
}

bool NetNamespace::IsOurs() const {
  return inode_ == InodeOf(kOwnNetNamespace);
}

absl::StatusOr<uid_t> NetNamespace::Owner() const {
  const uint64_t ours = InodeOf("/proc/self/ns/user");
  UniqueFd topmost;
  UniqueFd above(ioctl(fd(), NS_GET_USERNS));
  while (above.valid() && InodeOf(above) != ours) {
    topmost = std::move(above);
    above = UniqueFd(ioctl(topmost.get(), NS_GET_PARENT));
  }
  uid_t owner = 0;
  if (!above.valid() || !topmost.valid() ||
      ioctl(topmost.get(), NS_GET_OWNER_UID, &owner) != 0) {
    return absl::NotFoundError(
        "the network namespace belongs to no user namespace below ours");
  }
  return owner;
}

absl::StatusOr<NetNamespace> NetNamespace::Enter() const {
  ASSIGN_OR_RETURN(NetNamespace home, Open(kOwnNetNamespace));
  // Entering `home` first shows that the thread will be let back in.
  if (setns(home.fd(), CLONE_NEWNET) != 0 || setns(fd(), CLONE_NEWNET) != 0)
    return ErrnoStatus("enter a network namespace");
  return home;
}

void NetNamespace::ReturnOrDie() const {
  PCHECK(setns(fd(), CLONE_NEWNET) == 0) << "leave a network namespace";
}

}  // namespace drawbridge
