#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CONNECTIONS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CONNECTIONS_H_

#include <sys/types.h>

#include <cstddef>
#include <list>
#include <map>
#include <stop_token>
#include <thread>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/unique_fd.h"
#include "privileged-helper/host/rate_limit.h"
#include "privileged-helper/host/service.h"

namespace drawbridge {

// Gives each connection a gRPC server of its own, which ends on hang-up. That
// ties every call to its caller, and lets go of the caller's namespace.
class HostConnections {
 public:
  static constexpr size_t kMaxPerUser = 32;
  static constexpr size_t kMaxInAll = 512;
  // Beyond kMaxInAll, for users who have fewer than kFewPerUser.
  static constexpr size_t kSpare = 128;
  static constexpr size_t kFewPerUser = 4;
  // Of those whose account is still being looked up.
  static constexpr size_t kMaxWaiting = 256;

  explicit HostConnections(HostState host) : host_(std::move(host)) {}
  ~HostConnections();

  // Closes a stranger's connection unread. It never waits. For one thread only.
  void Add(UniqueFd connection, uid_t uid);

 private:
  struct Served {
    uid_t uid = 0;
    bool is_admitted = false;
    bool has_ended = false;
    std::jthread thread;
  };

  bool IsKnown(uid_t uid) const;
  absl::Status CheckRoom(uid_t uid, bool is_admitted) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Allowance*> Admit(Served* served)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void LogRefusal(uid_t uid, const absl::Status& status);
  absl::Status Serve(UniqueFd connection, Served* served, Allowance* allowance,
                     const std::stop_token& stop);

  HostState host_;
  RateLimit refusal_lines_{5, 100};
  // Held from finding room for a server's threads until they have started.
  absl::Mutex start_mutex_;
  absl::Mutex mutex_;
  // Only of users who have been let in, so that strangers cannot make it grow.
  std::map<uid_t, Allowance> allowances_ ABSL_GUARDED_BY(mutex_);
  std::list<Served> served_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CONNECTIONS_H_
