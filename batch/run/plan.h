#ifndef DRAWBRIDGE_BATCH_RUN_PLAN_H_
#define DRAWBRIDGE_BATCH_RUN_PLAN_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// What a host tells the leader as they meet.
struct HostFacts {
  std::string host;
  std::string node;
  // The blocks of ports that it has reserved, in the run's order of preference.
  std::vector<int> blocks;
  // X for each of its addresses that is in 10.X.0.0/16.
  std::vector<int> networks;
  // The job's CPUs, and those of them that no other run has. In the kernel's
  // list form.
  std::string cpus;
  std::string free_cpus;
  std::vector<std::string> gpus_of_others;

  Json ToJson() const;
  static HostFacts FromJson(const Json& json);
};

// What all hosts must agree on.
struct Plan {
  int first_port = 0;
  // The engine's network on the host of rank R is 10.NETWORK.R.0/24.
  int network = 0;
  // For the chart.
  Json values;
  std::vector<std::string> warnings;
};

absl::StatusOr<Plan> MakePlan(const std::vector<HostFacts>& hosts);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_RUN_PLAN_H_
