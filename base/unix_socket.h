#ifndef DRAWBRIDGE_BASE_UNIX_SOCKET_H_
#define DRAWBRIDGE_BASE_UNIX_SOCKET_H_

#include <sys/socket.h>

#include <functional>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/unique_fd.h"

namespace drawbridge {

// Every socket here is non-blocking, which gRPC needs.

// Replaces a stale socket at `path`. Anyone who can reach the path may connect.
absl::StatusOr<UniqueFd> ListenOnUnixSocket(const std::string& path);

// The same, but the caller has yet to call listen.
absl::StatusOr<UniqueFd> BindUnixSocket(const std::string& path);

// The socket belongs to the calling thread's network namespace.
absl::StatusOr<UniqueFd> ConnectToUnixSocket(const std::string& path);

// Who connected, as the kernel saw them at the time.
absl::StatusOr<ucred> PeerCredentials(const UniqueFd& connection);

// Becomes readable when `stop` is requested, so that poll can wait for it.
class StopEvent {
 public:
  explicit StopEvent(const std::stop_token& stop);

  int fd() const { return event_.get(); }

  // Waits until `fd` has input or an error. False on a stop, or on a
  // time-out, which for a finite `timeout` comes after a day at most.
  bool WaitForInput(int fd,
                    absl::Duration timeout = absl::InfiniteDuration()) const;

 private:
  UniqueFd event_;
  std::stop_callback<std::function<void()>> callback_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_UNIX_SOCKET_H_
