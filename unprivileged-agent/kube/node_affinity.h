#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_NODE_AFFINITY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_NODE_AFFINITY_H_

#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Whether the pod's node selector and required node affinity let it run on
// `node`. A comparison of numbers counts as met.
bool MayRunOn(const Json& pod, const Json& node);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_NODE_AFFINITY_H_
