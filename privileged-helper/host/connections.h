#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CONNECTIONS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CONNECTIONS_H_

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <stop_token>
#include <thread>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/rate_limit.h"
#include "base/unique_fd.h"
#include "privileged-helper/host/fronts.h"
#include "privileged-helper/host/remote_policy.h"
#include "privileged-helper/host/request_server.h"
#include "privileged-helper/host/session.h"
#include "privileged-helper/host/untrusted_socket.h"
namespace drawbridge {

// Decides whose connections are served, asks the kernel who each peer is, and
// hands each connection, unread, to its user's front. Safe from any thread.
class HostConnections {
 public:
  static constexpr size_t kMaxPerUser = 32;
  static constexpr size_t kMaxInAll = 512;
  // Extra connections beyond kMaxInAll, for users with under kFewPerUser.
  static constexpr size_t kSpare = 128;
  static constexpr size_t kFewPerUser = 4;
  // The most connections that may wait for their account to be looked up.
  static constexpr size_t kMaxWaiting = 256;

  // `front_starter` leads to drawbridge-front.
  HostConnections(HostState host, RemotePolicy* policy, UniqueFd front_starter)
      : host_(std::move(host)),
        policy_(policy),
        fronts_(std::move(front_starter), &server_, host_.changes),
        reviewer_(std::bind_front(&HostConnections::ReviewWaiting, this)) {}

  // Serves a known user's connection, and closes a stranger's. Does not block
  // on the account directory.
  void Add(UniqueFd connection, uid_t uid);

 private:
  struct Waiting {
    UntrustedSocket connection;
    uid_t uid = 0;
    absl::Time limit;
  };

  bool IsKnown(uid_t uid) const;
  // Serves or refuses the connection. Returns false if it must go on waiting.
  bool Decide(const Waiting& waiting) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Serve(const UniqueFd& connection, uid_t uid)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ReviewWaiting(const std::stop_token& stop);
  void LogRefusal(uid_t uid, const absl::Status& status);

  const HostState host_;
  RemotePolicy* policy_;
  RateLimit refusal_lines_{5, 100};
  absl::Mutex mutex_;
  // Has entries only for admitted users, so that strangers cannot make it grow.
  std::map<uid_t, UserState> users_ ABSL_GUARDED_BY(mutex_);
  std::list<Waiting> waiting_ ABSL_GUARDED_BY(mutex_);
  RequestServer server_;
  Fronts fronts_;
  std::jthread reviewer_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CONNECTIONS_H_
