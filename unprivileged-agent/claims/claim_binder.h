#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_BINDER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_BINDER_H_

#include <functional>
#include <stop_token>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "base/keyed_workers.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_preparer.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// For devices that have binding conditions: reserves those that the scheduler
// has allocated on this node, and tells it whether to bind the pod or to choose
// again.
class ClaimBinder {
 public:
  ClaimBinder(ApiClient* api, ClaimPreparer* preparer, std::string driver,
              std::string node_name, std::stop_token stop);

 private:
  void Follow(const std::stop_token& stop);
  void Consider(const Json& claim);
  bool IsWaiting(const Json& claim) const;
  void Bind(const std::string& key);
  absl::Status BindOnce(const ObjectRef& claim);

  ApiClient* api_;
  ClaimPreparer* preparer_;
  const std::string driver_;
  const std::string node_name_;
  const std::stop_token stop_;

  // By NAMESPACE/NAME/UID.
  KeyedWorkers workers_{std::bind_front(&ClaimBinder::Bind, this)};
  std::jthread thread_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_BINDER_H_
