#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CONNECTIONS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CONNECTIONS_H_

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <list>
#include <map>
#include <stop_token>
#include <thread>

#include "absl/status/status.h"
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

  explicit HostConnections(HostState host) : host_(host) {}

  // Closes a stranger's connection unread. For one thread only.
  void Add(UniqueFd connection, uid_t uid);

 private:
  struct Served {
    uid_t uid = 0;
    std::atomic<bool> ended = false;
    std::jthread thread;
  };

  absl::Status CheckCaller(uid_t uid);
  void LogRefusal(uid_t uid, const absl::Status& status);
  absl::Status Serve(UniqueFd connection, uid_t uid, Allowance* allowance,
                     const std::stop_token& stop) const;

  HostState host_;
  // Only of users who have been let in, so that strangers cannot make it grow.
  std::map<uid_t, Allowance> allowances_;
  RateLimit refusal_lines_{5, 100};
  std::list<Served> served_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CONNECTIONS_H_
