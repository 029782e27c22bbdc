#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_SERVED_FAMILIES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_SERVED_FAMILIES_H_

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/keyed_mutex.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/claims/grant_refiner.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/claims/node_pods.h"
#include "unprivileged-agent/dev/discovery.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/metrics/metrics.h"
namespace drawbridge {

// What the drivers of one agent share.
struct AgentContext {
  const v1::NodeConfig* config;
  ApiClient* api;
  const HelperClient* helper;
  NodePods* pods;
  const Discovery* discovery;
  Metrics* metrics;
  // See ClaimPreparer.
  KeyedMutex* locks;
  std::string node_name;
  // Drawbridge's own.
  std::string name_space;
  std::string kubelet_root;
  // Requested as the agent begins to stop.
  std::stop_token stop;
};

// A family, with what it needs of the cluster to be served.
struct ServedFamily {
  std::unique_ptr<DeviceFamily> family;
  // Null if a grant needs no more than the claim says.
  std::unique_ptr<GrantRefiner> refiner;
  // Whether the host's quotas count its devices.
  bool has_quotas = false;
};

// Those that the configuration has switched on.
std::vector<ServedFamily> ServedFamilies(const AgentContext& context);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_SERVED_FAMILIES_H_
