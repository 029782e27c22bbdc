#include "privileged-helper/process/acceptor.h"

#include <sys/socket.h>

#include <stop_token>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"

namespace drawbridge {

void AcceptConnections(const UniqueFd& listener, const std::stop_token& stop,
                       absl::FunctionRef<void(UniqueFd, uid_t)> on_connection) {
  const StopEvent stopped(stop);
  while (stopped.WaitForInput(listener.get())) {
    // gRPC hangs on a blocking socket.
    UniqueFd connection(accept4(listener.get(), nullptr, nullptr,
                                SOCK_NONBLOCK | SOCK_CLOEXEC));
    absl::StatusOr<ucred> peer = connection.valid()
                                     ? PeerCredentials(connection)
                                     : ErrnoStatus("accept");
    if (peer.ok()) {
      on_connection(std::move(connection), peer->uid);
    } else {
      LogIfError(peer.status(), "dropped a connection");
      SleepUnlessStopped(absl::Milliseconds(100), stop);
    }
  }
}

}  // namespace drawbridge
