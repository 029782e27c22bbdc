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

// Waits for a descriptor or a stop, whichever comes first. In a process that
// has run out of descriptors, it notices a stop up to 100 ms late.
class StopEvent {
 public:
  explicit StopEvent(const std::stop_token& stop);

  // Waits until `fd` has input or an error. False on a stop or a time-out.
  bool WaitForInput(int fd,
                    absl::Duration timeout = absl::InfiniteDuration()) const;

 private:
  std::stop_token stop_;
  UniqueFd event_;
  std::stop_callback<std::function<void()>> callback_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_UNIX_SOCKET_H_
