#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_GRANT_REAPER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_GRANT_REAPER_H_

#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/keyed_mutex.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/claims/node_pods.h"
#include "unprivileged-agent/kube/api_client.h"

namespace drawbridge {

// Whether the claim of `granted` still has its devices, for a pod that is on
// the node or is about to be. It fails, and never says no, if the server cannot
// tell.
absl::StatusOr<bool> IsStillWanted(ApiClient* api, const Allocation& granted,
                                   const std::string& node_name);

// Ends the grants, of any family, that the kubelet will never unprepare: those
// that no pod wants any more, and no sandbox uses.
class GrantReaper {
 public:
  struct Parts {
    ApiClient* api;
    const HelperClient* helper;
    const NodePods* pods;
    // See ClaimPreparer.
    KeyedMutex* locks;
    // For a claim that gets a new pod, while the kubelet counts it as prepared.
    std::function<void(v1::Family, const ObjectRef& claim)> prepare;
  };

  GrantReaper(Parts parts, std::string node_name);

  void OnGrants(const v1::GrantList& list);

 private:
  struct Unused {
    v1::GrantKey key;
    std::string note;
    Allocation allocation;
    // Time for the kubelet to do it.
    absl::Duration grace;
  };
  struct Ended {
    v1::Family family;
    ObjectRef claim;
    absl::Time until;
  };

  void Run(const std::stop_token& stop);
  void Pass();
  absl::Status Reap(const Unused& grant);

  const Parts parts_;
  const std::string node_name_;

  ChangeSignal changes_;
  absl::Mutex mutex_;
  std::vector<Unused> unused_ ABSL_GUARDED_BY(mutex_);

  // These belong to the thread, and are by LockName.
  std::map<std::string, absl::Time> due_;
  std::map<std::string, Ended> ended_;
  std::jthread thread_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_GRANT_REAPER_H_
