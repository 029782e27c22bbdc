#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_NET_REFINER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_NET_REFINER_H_

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/grant_refiner.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/metrics/metrics.h"
#include "unprivileged-agent/net/cluster_ranges.h"
#include "unprivileged-agent/net/pool_addresses.h"

namespace drawbridge {

// Gives a claim its addresses from the pools, a free child where the scheduler
// has only counted one, and the cluster's ranges.
class NetRefiner final : public GrantRefiner {
 public:
  NetRefiner(v1::NetConfig config, const HelperClient* helper, ApiClient* api,
             const std::string& name_space, const std::string& node_name)
      : config_(std::move(config)),
        helper_(helper),
        ranges_(api, node_name),
        addresses_(config_, helper, api, name_space, node_name) {}

  absl::Status Refine(const Allocation& allocation, v1::GrantRequest* request,
                      std::string* warning) override;
  absl::Status Release(const std::string& claim_uid) override;
  void OnGrants() override { addresses_.OnGrants(); }
  void UpdateMetrics(Metrics* metrics) const override {
    addresses_.UpdateMetrics(metrics);
  }
  bool HoldsAnything(const std::string& claim_uid) const override {
    return addresses_.Holds(claim_uid);
  }

 private:
  // Whether an earlier agent, with another configuration, may have chosen for
  // the claim. After the first call, this costs no call of the helper.
  bool MayBeInherited(const std::string& claim_uid);
  absl::Status Choose(const Allocation& allocation, v1::GrantRequest* request);

  const v1::NetConfig config_;
  const HelperClient* helper_;
  ClusterRanges ranges_;
  PoolAddresses addresses_;
  absl::Mutex mutex_;
  std::optional<std::set<std::string>> inherited_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_NET_REFINER_H_
