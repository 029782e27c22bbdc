#include "privileged-helper/host/connections.h"

#include <sys/socket.h>

#include <algorithm>
#include <cstdint>
#include <stop_token>
#include <utility>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "glog/logging.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/host/session.h"
#include "privileged-helper/host/untrusted_socket.h"
#include "privileged-helper/process/spawn.h"

namespace drawbridge {
namespace {

constexpr absl::Duration kDirectoryPatience = absl::Seconds(10);

absl::Status TooManyConnectionsError() {
  return absl::ResourceExhaustedError("too many connections");
}

}  // namespace

bool HostConnections::IsKnown(uid_t uid) const {
  // Root can always come in, to revoke. Someone whom the policy no longer names
  // must still be able to give back.
  return uid == 0 || !policy_->For(uid).is_empty() ||
         host_.lender->lender()->HasLeaseOf(uid);
}

void HostConnections::LogRefusal(uid_t uid, const absl::Status& status) {
  LOG_IF(WARNING, !status.ok() && refusal_lines_.Admit())
      << "refused uid " << uid << " a connection: " << status.message();
}

absl::Status HostConnections::Serve(const UniqueFd& connection, uid_t uid) {
  const auto [own, all] = server_.CountChannels(uid);
  const bool has_room = (own < kMaxPerUser && all < kMaxInAll) ||
                        (own < kFewPerUser && all < kMaxInAll + kSpare);
  if (uid != 0 && !has_room) return TooManyConnectionsError();
  UserState& user = users_[uid];
  if (uid != 0 && !user.work.Admit())
    return absl::ResourceExhaustedError("too many requests");
  ASSIGN_OR_RETURN(const ucred peer, PeerCredentials(connection));
  ASSIGN_OR_RETURN(NetNamespace origin, NetNamespace::OfPeer(connection));
  ASSIGN_OR_RETURN(auto channel, SocketPair(SOCK_STREAM));
  RefuseDescriptors(channel.first);
  UntrustedSocket own_end(std::move(channel.first));
  RETURN_IF_ERROR(fronts_.Hand(uid, connection, channel.second));
  server_.Add(std::move(own_end),
              {&host_, {uid, peer.pid, std::move(origin)}, &user});
  return absl::OkStatus();
}

bool HostConnections::Decide(const Waiting& waiting) {
  // Read before IsKnown, since an answer can arrive between the two.
  const bool is_asking = policy_->AskedAt(waiting.uid) != absl::InfinitePast();
  if (IsKnown(waiting.uid)) {
    LogRefusal(waiting.uid, Serve(waiting.connection.fd(), waiting.uid));
  } else if (!is_asking) {
    LogRefusal(waiting.uid,
               absl::PermissionDeniedError("not named in the policy"));
  } else if (absl::Now() >= waiting.limit) {
    LogRefusal(waiting.uid,
               absl::UnavailableError("the account directory does not answer"));
  } else {
    return false;
  }
  return true;
}

void HostConnections::Add(UniqueFd connection, uid_t uid) {
  if (!IsKnown(uid)) policy_->Refresh(uid, /*is_stranger=*/true);
  Waiting waiting{UntrustedSocket(std::move(connection)), uid,
                  policy_->AskedAt(uid) + kDirectoryPatience};
  absl::MutexLock lock(&mutex_);
  if (Decide(waiting)) return;
  if (waiting_.size() >= kMaxWaiting ||
      std::cmp_greater_equal(std::ranges::count(waiting_, uid, &Waiting::uid),
                             kFewPerUser)) {
    LogRefusal(uid, TooManyConnectionsError());
    return;
  }
  waiting_.push_back(std::move(waiting));
  policy_->answers()->Notify();
}

void HostConnections::ReviewWaiting(const std::stop_token& stop) {
  absl::Duration timeout = absl::InfiniteDuration();
  for (uint64_t seen = 0; !stop.stop_requested();) {
    policy_->answers()->Wait(&seen, timeout, stop);
    absl::MutexLock lock(&mutex_);
    waiting_.remove_if(
        [this](const Waiting& waiting) { return Decide(waiting); });
    timeout = waiting_.empty() ? absl::InfiniteDuration() : absl::Seconds(1);
  }
}

}  // namespace drawbridge
