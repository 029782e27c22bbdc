#include "base/unix_socket.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace drawbridge {
namespace {

// Makes a socket, and calls bind or connect on it.
absl::StatusOr<UniqueFd> OpenAt(const std::string& path,
                                int (*action)(int, const sockaddr*, socklen_t),
                                absl::string_view verb) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof(address.sun_path)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a socket's path needs 1 to 107 bytes: ", Printable(path)));
  }
  path.copy(address.sun_path, path.size());
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd.valid() || action(fd.get(), reinterpret_cast<sockaddr*>(&address),
                            sizeof(address)) != 0) {
    return ErrnoStatus(absl::StrCat(verb, " ", Printable(path)));
  }
  return fd;
}

}  // namespace

absl::StatusOr<UniqueFd> BindUnixSocket(const std::string& path) {
  if (struct stat old = {};
      lstat(path.c_str(), &old) == 0 && S_ISSOCK(old.st_mode)) {
    if (ConnectToUnixSocket(path).ok())
      return absl::FailedPreconditionError(
          absl::StrCat("another program is listening on ", Printable(path)));
    RETURN_IF_ERROR(RemoveFile(path));
  }
  ASSIGN_OR_RETURN(UniqueFd fd, OpenAt(path, bind, "listen on"));
  if (chmod(path.c_str(), 0666) != 0)
    return ErrnoStatus(absl::StrCat("listen on ", Printable(path)));
  return fd;
}

absl::StatusOr<UniqueFd> ListenOnUnixSocket(const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, BindUnixSocket(path));
  if (listen(fd.get(), SOMAXCONN) != 0)
    return ErrnoStatus(absl::StrCat("listen on ", Printable(path)));
  return fd;
}

absl::StatusOr<UniqueFd> ConnectToUnixSocket(const std::string& path) {
  return OpenAt(path, connect, "connect to");
}

absl::StatusOr<ucred> PeerCredentials(const UniqueFd& connection) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
    return ErrnoStatus("identify the caller");
  return peer;
}

StopEvent::StopEvent(const std::stop_token& stop)
    : stop_(stop),
      event_(eventfd(0, EFD_CLOEXEC)),
      callback_(stop, [this] { eventfd_write(event_.get(), 1); }) {}

bool StopEvent::WaitForInput(int fd, absl::Duration timeout) const {
  std::array<pollfd, 2> fds = {
      {{.fd = event_.get(), .events = POLLIN}, {.fd = fd, .events = POLLIN}}};
  const absl::Duration longest_poll =
      event_.valid() ? absl::Hours(24) : absl::Milliseconds(100);
  do {
    const absl::Duration slice =
        std::clamp(timeout, absl::ZeroDuration(), longest_poll);
    const int milliseconds = static_cast<int>(
        absl::ToInt64Milliseconds(absl::Ceil(slice, absl::Milliseconds(1))));
    if (TEMP_FAILURE_RETRY(poll(fds.data(), fds.size(), milliseconds)) != 0)
      return fds[1].revents != 0 && !stop_.stop_requested();
    timeout -= slice;
  } while (timeout > absl::ZeroDuration() && !stop_.stop_requested());
  return false;
}

}  // namespace drawbridge
