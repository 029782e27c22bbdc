#include "privileged-helper/nri/plugin.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "privileged-helper/nri/session.h"

namespace drawbridge {
namespace {

absl::Status Send(const UniqueFd& socket, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size =
        send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (size < 0) return ErrnoStatus("write to the runtime");
    bytes.remove_prefix(size);
  }
  return absl::OkStatus();
}

absl::Status Converse(const std::string& socket_path, RuntimeEvents* events,
                      const StopEvent& stopped) {
  ASSIGN_OR_RETURN(const UniqueFd socket, ConnectToUnixSocket(socket_path));
  const timeval send_timeout{.tv_sec = 5};
  if (fcntl(socket.get(), F_SETFL, 0) != 0 ||
      setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &send_timeout,
                 sizeof(send_timeout)) != 0) {
    return ErrnoStatus("set up the socket");
  }
  RETURN_IF_ERROR(Send(socket, NriSession::Greeting()));
  NriSession session(events);
  std::array<char, 16384> buffer;
  while (stopped.WaitForInput(socket.get())) {
    const ssize_t size = recv(socket.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0)
      return absl::UnavailableError("the runtime closed the connection");
    ASSIGN_OR_RETURN(std::string replies,
                     session.Feed({buffer.data(), static_cast<size_t>(size)}));
    RETURN_IF_ERROR(Send(socket, replies));
  }
  return absl::OkStatus();
}

}  // namespace

void RunNriPlugin(const std::string& socket_path, RuntimeEvents* events,
                  const std::stop_token& stop) {
  const StopEvent stopped(stop);
  absl::Status previous;
  // Pods start unguarded until we are back, so the wait is short.
  do {
    const absl::Status status = Converse(socket_path, events, stopped);
    events->Disconnected();
    if (status != previous)
      LogIfError(status, "NRI (is it enabled in the runtime?)");
    previous = status;
  } while (SleepUnlessStopped(absl::Milliseconds(250), stop));
}

}  // namespace drawbridge
