#include "privileged-helper/host/fronts.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "privileged-helper/host/child_channel.h"
#include "privileged-helper/host/descriptor_passing.h"
#include "privileged-helper/host/request_server.h"
#include "privileged-helper/process/spawn.h"

namespace drawbridge {
namespace {

constexpr absl::Duration kIdleTime = absl::Seconds(3);

}  // namespace

Fronts::Fronts(UniqueFd starter, const RequestServer* server,
               ChangeSignal* changes)
    : starter_(std::move(starter)),
      server_(server),
      changes_(changes),
      teller_(std::bind_front(&Fronts::TellOfChanges, this)),
      ender_(std::bind_front(&Fronts::EndIdle, this)) {
  absl::MutexLock lock(&mutex_);
  // Root's front starts now: later, users may have left no room for a process.
  LogIfError(Start(0), "start the front of root");
}

absl::Status Fronts::Start(uid_t uid) {
  fronts_.erase(uid);
  ASSIGN_OR_RETURN(auto ends, SocketPair(SOCK_SEQPACKET));
  // A front has nothing to say here, and must not queue descriptors for our
  // close to wait for; see untrusted_socket.h.
  shutdown(ends.first.get(), SHUT_RD);
  if (!SendWithDescriptors(starter_, absl::StrCat(uid), {ends.second.get()})) {
    if (errno == EPIPE || errno == ECONNRESET) ExitForLostChild(kFrontProgram);
    return ErrnoStatus("start a front");
  }
  fronts_[uid] = {std::move(ends.first), absl::Now()};
  return absl::OkStatus();
}

absl::Status Fronts::Hand(uid_t uid, const UniqueFd& connection,
                          const UniqueFd& channel) {
  absl::MutexLock lock(&mutex_);
  auto hand = [&] {
    return fronts_.contains(uid) &&
           SendWithDescriptors(fronts_[uid].socket, "connection",
                               {connection.get(), channel.get()}, MSG_DONTWAIT);
  };
  // A front that has died, or does not read, is replaced.
  if (!hand()) {
    RETURN_IF_ERROR(Start(uid));
    if (!hand()) return ErrnoStatus("hand the connection to a front");
  }
  fronts_[uid].last_used = absl::Now();
  return absl::OkStatus();
}

void Fronts::TellOfChanges(const std::stop_token& stop) {
  for (uint64_t seen = 0;
       changes_->Wait(&seen, absl::InfiniteDuration(), stop);) {
    {
      absl::MutexLock lock(&mutex_);
      for (const auto& [uid, front] : fronts_)
        SendWithDescriptors(front.socket, "change", {}, MSG_DONTWAIT);
    }
    // One request makes a burst of changes, which this pause merges.
    SleepUnlessStopped(absl::Milliseconds(10), stop);
  }
}

void Fronts::EndIdle(const std::stop_token& stop) {
  auto has_users = [&] {
    return stop.stop_requested() || fronts_.upper_bound(0) != fronts_.end();
  };
  // Releasing the mutex makes waiters test their conditions again.
  const std::stop_callback wake(stop,
                                [this] { absl::MutexLock lock(&mutex_); });
  while (true) {
    mutex_.LockWhen(absl::Condition(&has_users));
    mutex_.Unlock();
    if (!SleepUnlessStopped(kIdleTime, stop)) return;
    absl::MutexLock lock(&mutex_);
    std::erase_if(fronts_, [&](const auto& entry) {
      return entry.first != 0 &&
             absl::Now() - entry.second.last_used >= kIdleTime &&
             server_->CountChannels(entry.first).of_user == 0;
    });
  }
}

}  // namespace drawbridge
