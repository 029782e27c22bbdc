#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_SHARING_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_SHARING_H_

#include <stop_token>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_preparer.h"
#include "unprivileged-agent/claims/node_pods.h"

namespace drawbridge {

// Tells the helper of each pod that joins a claim which is already prepared.
class ClaimSharing {
 public:
  ClaimSharing(v1::Family family, NodePods* pods, ClaimPreparer* preparer);

  void OnGrants(const v1::GrantList& list);

 private:
  void Run(const std::stop_token& stop);
  std::vector<ObjectRef> ClaimsWithNewPods() const;

  const v1::Family family_;
  NodePods* pods_;
  ClaimPreparer* preparer_;
  mutable absl::Mutex mutex_;
  std::vector<Allocation> granted_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_SHARING_H_
