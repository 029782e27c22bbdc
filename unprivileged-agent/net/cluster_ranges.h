#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_CLUSTER_RANGES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_CLUSTER_RANGES_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "unprivileged-agent/kube/api_client.h"

namespace drawbridge {

// The addresses that a pod reaches through the CNI, as far as the API server
// tells: the ranges of its Services and its pods, this node's addresses, and
// the usual one of a node-local DNS cache. Safe from any thread.
class ClusterRanges {
 public:
  ClusterRanges(ApiClient* api, std::string node_name)
      : api_(api), node_name_(std::move(node_name)) {}

  // Up to a minute old.
  absl::StatusOr<std::vector<std::string>> Get();

 private:
  ApiClient* api_;
  const std::string node_name_;
  absl::Mutex mutex_;
  absl::Time read_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  std::vector<std::string> ranges_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_CLUSTER_RANGES_H_
