#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_WAITING_CLAIMS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_WAITING_CLAIMS_H_

#include <set>
#include <string>
#include <vector>

#include "base/change_signal.h"
#include "unprivileged-agent/http/http_server.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/watch_cache.h"

namespace drawbridge {

// The metric drawbridge_waiting_claims, in Prometheus' text format. `claims`
// are from SummarizeClaim. A claim counts if it may be for one of `drivers`.
std::string WaitingClaimsText(const std::set<std::string>& drivers,
                              const std::vector<Json>& pending_pods,
                              const std::vector<Json>& claims,
                              const std::vector<Json>& classes);

Json SummarizeClaim(const Json& claim);

// Follows the cluster's Pending pods and its claims, and answers /metrics with
// how many of the claims keep a pod waiting. Safe from any thread.
class WaitingClaims {
 public:
  WaitingClaims(ApiClient* api, std::set<std::string> drivers);

  HttpResponse Answer(const HttpRequest& request) const;

 private:
  const std::set<std::string> drivers_;
  ChangeSignal changes_;
  const WatchCache pods_;
  const WatchCache claims_;
  const WatchCache classes_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_WAITING_CLAIMS_H_
