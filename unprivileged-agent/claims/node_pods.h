#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_NODE_PODS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_NODE_PODS_H_

#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/change_signal.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Which claims the pods of this node use, and how. Safe from any thread.
class NodePods {
 public:
  NodePods(ApiClient* client, std::string node_name)
      : client_(client), node_name_(std::move(node_name)) {}

  // Keeps up with the API server until stopped.
  void Follow(const std::stop_token& stop);

  struct Use {
    // The pod lists the claim while none of its containers names it.
    bool is_unnamed = false;
    bool in_user_namespace = false;
  };

  // Asks the API server about a pod that the watch has not yet shown.
  absl::StatusOr<Use> UseOf(const ObjectRef& pod,
                            const std::string& claim_name) const;

  // The uids of the pods that list the claim and are not ending.
  std::set<std::string> UsersOf(const ObjectRef& claim) const;

  // Whether the watch has shown the pod, and it has not ended.
  bool IsAlive(const std::string& pod_uid) const;

  // By the uid of each such pod: its claims, without their uids. Unset until
  // the server has answered.
  std::optional<std::multimap<std::string, ObjectRef>> Claims() const;

  // Told when a pod with claims comes or goes.
  ChangeSignal* changes() { return &changes_; }

 private:
  struct Pod {
    std::string name_space;
    bool is_ending = false;
    bool has_ended = false;
    bool in_user_namespace = false;
    // By the name of the ResourceClaim: whether a container names it.
    std::map<std::string, bool> claims;
  };

  static Pod Summarize(const Json& pod);
  void Note(const Json& pod) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  ApiClient* client_;
  const std::string node_name_;
  ChangeSignal changes_;
  mutable absl::Mutex mutex_;
  std::map<std::string, Pod> by_uid_ ABSL_GUARDED_BY(mutex_);
  bool is_listed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_NODE_PODS_H_
