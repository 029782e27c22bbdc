#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_FRONTS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_FRONTS_H_

#include <map>
#include <stop_token>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/unique_fd.h"
#include "privileged-helper/host/request_server.h"
namespace drawbridge {

inline constexpr char kFrontProgram[] = "drawbridge-front";

// The users' fronts. A front starts when its user connects, and ends when they
// have been gone for a while; root's always runs. Nothing is ever read from a
// front's socket; front/front.h says what is sent on it. Safe from any thread.
class Fronts {
 public:
  // `starter` leads to drawbridge-front. Each front is told of `changes`.
  Fronts(UniqueFd starter, const RequestServer* server, ChangeSignal* changes);

  // Gives the user's front one of their connections, and the front's end of
  // that connection's channel.
  absl::Status Hand(uid_t uid, const UniqueFd& connection,
                    const UniqueFd& channel);

 private:
  struct Front {
    UniqueFd socket;
    absl::Time last_used;
  };

  // The starter kills any earlier front of that user.
  absl::Status Start(uid_t uid) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void TellOfChanges(const std::stop_token& stop);
  void EndIdle(const std::stop_token& stop);

  const UniqueFd starter_;
  const RequestServer* server_;
  ChangeSignal* changes_;
  absl::Mutex mutex_;
  std::map<uid_t, Front> fronts_ ABSL_GUARDED_BY(mutex_);
  std::jthread teller_;
  std::jthread ender_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_FRONTS_H_
