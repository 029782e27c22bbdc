#include "front/front.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/grpc_support.h"
#include "base/preaccepted_server.h"
#include "base/status.h"
#include "base/threads.h"
#include "base/unique_fd.h"
#include "confinement/system_calls.h"
#include "front/descriptors.h"
#include "front/root_channel.h"
#include "front/service.h"
#include "proto/host_calls.pb.h"

namespace drawbridge {
namespace {

constexpr PreacceptedServer::Limits kLimitsOfAConnection = {
    .request_size = 4096,
    .calls_per_connection = 4,
    .threads = 6,
    .buffers = 1 << 20};

// gRPC ends the process if a server's first thread cannot start. So this starts
// `count` threads and ends them again, to prove that there is room.
absl::Status CheckRoomForThreads(int count) {
  std::vector<std::jthread> threads;
  while (std::cmp_less(threads.size(), count)) {
    ASSIGN_OR_RETURN(threads.emplace_back(),
                     StartThread([](const std::stop_token& stop) {
                       SleepUnlessStopped(absl::InfiniteDuration(), stop);
                     }));
  }
  return absl::OkStatus();
}

// All fronts have one uid, so nothing here may reach another process.
absl::Status Confine() {
  SystemCallFilter filter;
  filter.Allow("setsockopt");
  filter.AllowWith("fcntl", 1,
                   {F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL});
  filter.AllowWith("tgkill", 0, {static_cast<scmp_datum_t>(getpid())});
  return filter.Load();
}

class Front {
 public:
  explicit Front(uid_t uid) : uid_(uid) {}

  ChangeSignal* changes() { return &state_.changes; }

  // Each connection has a gRPC server of its own, which ends on hang-up. That
  // ties every call to its channel.
  void Add(UniqueFd connection, UniqueFd channel) {
    auto root = std::make_shared<RootChannel>(std::move(channel));
    absl::StatusOr<std::jthread> thread =
        StartThread([this, root, connection = std::move(connection)]() mutable {
          Report(Serve(std::move(connection), root.get()), root.get());
        });
    Report(thread.status(), root.get());
    if (thread.ok()) thread->detach();
  }

 private:
  static void Report(const absl::Status& failure, RootChannel* root) {
    if (failure.ok()) return;
    v1::HostRequest request;
    request.set_report_failure(std::string(failure.message()));
    root->Call(request);
  }

  absl::Status Serve(UniqueFd connection, RootChannel* root) {
    // gRPC closes the descriptor that it is given without telling us.
    const UniqueFd watched(fcntl(connection.get(), F_DUPFD_CLOEXEC, 0));
    if (!watched.valid()) return ErrnoStatus("duplicate the connection");
    std::stop_source hung_up;
    FrontService service(&state_, root, hung_up.get_token());
    std::optional<PreacceptedServer> server;
    {
      absl::MutexLock lock(&start_mutex_);
      // A user's front must also leave room for the threads of root's front.
      RETURN_IF_ERROR(CheckRoomForThreads(
          uid_ == 0 ? 2 : 2 + kLimitsOfAConnection.threads));
      server.emplace(&service, kLimitsOfAConnection);
    }
    server->AddConnection(std::move(connection));
    std::array<pollfd, 2> ends = {{{.fd = watched.get(), .events = POLLRDHUP},
                                   {.fd = root->fd(), .events = POLLRDHUP}}};
    TEMP_FAILURE_RETRY(poll(ends.data(), ends.size(), -1));
    hung_up.request_stop();
    return absl::OkStatus();
  }

  const uid_t uid_;
  FrontState state_;
  // Held from finding room for a server's threads until they have started.
  absl::Mutex start_mutex_;
};

}  // namespace

void RunFront(uid_t uid, const UniqueFd& socket) {
  // gRPC reads files as it starts, so it starts before the confinement.
  StartGrpc();
  if (!Confine().ok()) std::_Exit(1);
  Front front(uid);
  while (std::optional<Delivery> delivery = ReceiveDelivery(socket.get())) {
    if (delivery->fds.size() == 2) {
      front.Add(std::move(delivery->fds[0]), std::move(delivery->fds[1]));
    } else {
      front.changes()->Notify();
    }
  }
  std::_Exit(0);
}

}  // namespace drawbridge
