#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_CLUSTER_RANGES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_CLUSTER_RANGES_H_

#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "unprivileged-agent/kube/api_client.h"

namespace drawbridge {

// The narrowest prefix that holds both, which are of one IP version.
IpPrefix CommonPrefix(const IpPrefix& a, const IpPrefix& b);

// The addresses that a pod reaches through the CNI, as far as the API server
// tells: its Services' ranges, and one around its nodes' pod ranges. Safe from
// any thread.
class ClusterRanges {
 public:
  explicit ClusterRanges(ApiClient* api) : api_(api) {}

  // Up to a minute old.
  absl::StatusOr<std::vector<std::string>> Get();

 private:
  ApiClient* api_;
  absl::Mutex mutex_;
  absl::Time read_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  std::vector<std::string> ranges_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_CLUSTER_RANGES_H_
