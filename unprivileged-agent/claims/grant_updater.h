#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_GRANT_UPDATER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_GRANT_UPDATER_H_

#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "base/keyed_workers.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_preparer.h"
#include "unprivileged-agent/claims/node_pods.h"

namespace drawbridge {

// Repeats a grant for what the kubelet makes no call about: a pod that joins
// its claim, and an address that was found in use.
class GrantUpdater {
 public:
  GrantUpdater(v1::Family family, NodePods* pods, ClaimPreparer* preparer);

  void OnGrants(const v1::GrantList& list);

 private:
  struct Granted {
    Allocation allocation;
    std::string address_in_use;
  };

  void Run(const std::stop_token& stop);
  std::vector<std::string> OutdatedClaims() const;
  void Update(const std::string& claim_uid) const;

  const v1::Family family_;
  NodePods* pods_;
  ClaimPreparer* preparer_;

  mutable absl::Mutex mutex_;
  // By the claim's uid.
  std::map<std::string, Granted> granted_ ABSL_GUARDED_BY(mutex_);
  std::string fingerprint_ ABSL_GUARDED_BY(mutex_);

  KeyedWorkers workers_{std::bind_front(&GrantUpdater::Update, this)};
  // Started by the first grant, since most nodes use few of the drivers.
  std::jthread thread_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_GRANT_UPDATER_H_
