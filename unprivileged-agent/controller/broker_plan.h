#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_BROKER_PLAN_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_BROKER_PLAN_H_

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "unprivileged-agent/dev/report.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// What a BrokerTemplate's namespace should have. It does no I/O.
struct BrokerPlan {
  size_t devices = 0;
  std::vector<Json> claim_templates;
  std::vector<Json> deployments;
  std::vector<Json> jobs;
  std::vector<Json> services;
};

absl::StatusOr<BrokerPlan> PlanBrokers(
    const Json& broker_template, const std::string& driver,
    const std::map<std::string, ClusterDevice>& devices);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_BROKER_PLAN_H_
