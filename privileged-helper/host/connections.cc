#include "privileged-helper/host/connections.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstddef>
#include <list>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/threads.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "glog/logging.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/host/accounts.h"
#include "privileged-helper/host/service.h"
#include "privileged-helper/process/acceptor.h"

namespace drawbridge {
namespace {

constexpr PreacceptedServer::Limits kLimitsOfAConnection = {
    .request_size = 4096,
    .calls_per_connection = 4,
    .threads = 6,
    .buffers = 1 << 20};

constexpr absl::Duration kDirectoryPatience = absl::Seconds(10);

absl::Status StrangerError() {
  return absl::PermissionDeniedError("not named in the policy");
}

// gRPC ends the process if a server's first thread cannot start. The threads
// that are tried here, and end again, leave room for that one.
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

}  // namespace

HostConnections::~HostConnections() {
  std::list<Served> served;
  absl::MutexLock lock(&mutex_);
  // They are joined once the lock is free.
  served.swap(served_);
}

bool HostConnections::IsKnown(uid_t uid) const {
  // Root can always come in, to revoke. Someone whom the policy no longer names
  // must still be able to give back.
  return uid == 0 || !host_.policy->For(uid).is_empty() ||
         host_.lender->HasLeaseOf(uid);
}

absl::Status HostConnections::CheckRoom(uid_t uid, bool is_admitted) const {
  size_t all = 0;
  size_t own = 0;
  for (const Served& served : served_) {
    if (served.is_admitted != is_admitted || served.has_ended) continue;
    ++all;
    own += served.uid == uid ? 1 : 0;
  }
  const bool has_room =
      is_admitted ? (own < kMaxPerUser && all < kMaxInAll) ||
                        (own < kFewPerUser && all < kMaxInAll + kSpare)
                  : own < kFewPerUser && all < kMaxWaiting;
  return has_room || uid == 0
             ? absl::OkStatus()
             : absl::ResourceExhaustedError("too many connections");
}

absl::StatusOr<Allowance*> HostConnections::Admit(Served* served) {
  RETURN_IF_ERROR(CheckRoom(served->uid, /*is_admitted=*/true));
  Allowance& allowance = allowances_[served->uid];
  if (served->uid != 0 && !allowance.work.Admit())
    return absl::ResourceExhaustedError("too many requests");
  served->is_admitted = true;
  return &allowance;
}

void HostConnections::LogRefusal(uid_t uid, const absl::Status& status) {
  LOG_IF(WARNING, !status.ok() && refusal_lines_.Admit())
      << "refused uid " << uid << " a connection: " << status.message();
}

void HostConnections::Add(UniqueFd connection, uid_t uid) {
  Accounts* accounts = host_.policy->accounts();
  // An answer can arrive between any two of these questions.
  if (!IsKnown(uid)) accounts->Refresh(uid, /*is_stranger=*/true);
  const bool is_asking = accounts->IsAsking(uid);
  const bool is_known = IsKnown(uid);
  if (!is_known && !is_asking) {
    LogRefusal(uid, StrangerError());
    return;
  }

  absl::MutexLock lock(&mutex_);
  served_.remove_if([](const Served& served) { return served.has_ended; });
  Served candidate{.uid = uid};
  absl::StatusOr<Allowance*> allowance = nullptr;
  if (is_known) {
    allowance = Admit(&candidate);
  } else if (absl::Status room = CheckRoom(uid, /*is_admitted=*/false);
             !room.ok()) {
    allowance = room;
  }
  LogRefusal(uid, allowance.status());
  if (!allowance.ok()) return;
  Served& served = served_.emplace_back(std::move(candidate));
  absl::StatusOr<std::jthread> thread =
      StartThread([this, &served, allowance = *allowance,
                   connection = std::move(connection)](
                      const std::stop_token& stop) mutable {
        LogRefusal(served.uid,
                   Serve(std::move(connection), &served, allowance, stop));
        absl::MutexLock ending(&mutex_);
        served.has_ended = true;
      });
  LogRefusal(uid, thread.status());
  served.has_ended = !thread.ok();
  if (thread.ok()) served.thread = *std::move(thread);
}

absl::Status HostConnections::Serve(UniqueFd connection, Served* served,
                                    Allowance* allowance,
                                    const std::stop_token& stop) {
  const uid_t uid = served->uid;
  if (allowance == nullptr) {
    host_.policy->accounts()->Await(uid, kDirectoryPatience);
    if (!IsKnown(uid))
      return host_.policy->accounts()->IsAsking(uid)
                 ? absl::UnavailableError(
                       "the account directory does not answer")
                 : StrangerError();
    absl::MutexLock lock(&mutex_);
    ASSIGN_OR_RETURN(allowance, Admit(served));
  }
  ASSIGN_OR_RETURN(const ucred peer, PeerCredentials(connection));
  ASSIGN_OR_RETURN(NetNamespace origin, NetNamespace::OfPeer(connection));
  // gRPC closes the descriptor that it is given without telling us.
  const UniqueFd watched(fcntl(connection.get(), F_DUPFD_CLOEXEC, 0));
  if (!watched.valid()) return ErrnoStatus("duplicate the connection");

  std::stop_source hung_up;
  HostService service(host_, uid, peer.pid, allowance, std::move(origin),
                      hung_up.get_token());
  std::optional<PreacceptedServer> server;
  {
    absl::MutexLock lock(&start_mutex_);
    // Users also leave room for root.
    RETURN_IF_ERROR(
        CheckRoomForThreads(uid == 0 ? 2 : 2 + kLimitsOfAConnection.threads));
    server.emplace(&service, kLimitsOfAConnection);
  }
  server->AddConnection(std::move(connection));

  const std::stop_callback hang_up(stop,
                                   [&] { shutdown(watched.get(), SHUT_RDWR); });
  pollfd end{.fd = watched.get(), .events = POLLRDHUP};
  TEMP_FAILURE_RETRY(poll(&end, 1, -1));
  hung_up.request_stop();
  return absl::OkStatus();
}

}  // namespace drawbridge
