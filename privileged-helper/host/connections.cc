#include "privileged-helper/host/connections.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <stop_token>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "glog/logging.h"
#include "privileged-helper/host/service.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "privileged-helper/process/acceptor.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {
namespace {

constexpr FedServer::Limits kLimitsOfAConnection = {.request_size = 4096,
                                                    .calls_per_connection = 4,
                                                    .threads = 6,
                                                    .buffers = 1 << 20};

}  // namespace

absl::Status HostConnections::CheckCaller(uid_t uid) {
  // Root can always come in, to revoke.
  if (uid == 0) return absl::OkStatus();
  if (served_.size() >= kMaxInAll ||
      std::cmp_greater_equal(std::ranges::count(served_, uid, &Served::uid),
                             kMaxPerUser)) {
    return absl::ResourceExhaustedError("too many connections");
  }
  if (auto known = allowances_.find(uid);
      known != allowances_.end() && !known->second.work.Admit())
    return absl::ResourceExhaustedError("too many requests");
  if (host_.policy->Get()->For(uid).rule_count() > 0) return absl::OkStatus();
  // Someone whom the policy no longer names must still be able to give back.
  if (std::ranges::count(host_.lender->Leases(), uid, &v1::Lease::uid) > 0)
    return absl::OkStatus();
  return absl::PermissionDeniedError("not named in the policy");
}

void HostConnections::LogRefusal(uid_t uid, const absl::Status& status) {
  LOG_IF(WARNING, !status.ok() && refusal_lines_.Admit())
      << "refused uid " << uid << " a connection: " << status.message();
}

void HostConnections::Add(UniqueFd connection, uid_t uid) {
  served_.remove_if([](const Served& served) { return served.ended.load(); });
  if (absl::Status status = CheckCaller(uid); !status.ok()) {
    LogRefusal(uid, status);
    return;
  }
  Served& served = served_.emplace_back();
  served.uid = uid;
  served.thread = std::jthread([this, &served, allowance = &allowances_[uid],
                                connection = std::move(connection)](
                                   const std::stop_token& stop) mutable {
    LogRefusal(served.uid,
               Serve(std::move(connection), served.uid, allowance, stop));
    served.ended = true;
  });
}

absl::Status HostConnections::Serve(UniqueFd connection, uid_t uid,
                                    Allowance* allowance,
                                    const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(NetNamespace origin, NetNamespace::OfPeer(connection));
  // gRPC closes the descriptor that it is given without telling us.
  const UniqueFd watched(fcntl(connection.get(), F_DUPFD_CLOEXEC, 0));
  if (!watched.valid()) return ErrnoStatus("duplicate the connection");

  std::stop_source hung_up;
  HostService service(host_, uid, allowance, std::move(origin),
                      hung_up.get_token());
  FedServer server(&service, kLimitsOfAConnection);
  server.AddConnection(std::move(connection));

  const std::stop_callback hang_up(stop,
                                   [&] { shutdown(watched.get(), SHUT_RDWR); });
  pollfd end{.fd = watched.get(), .events = POLLRDHUP};
  TEMP_FAILURE_RETRY(poll(&end, 1, -1));
  hung_up.request_stop();
  return absl::OkStatus();
}

}  // namespace drawbridge
