#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_DISCOVERY_NODE_RULES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_DISCOVERY_NODE_RULES_H_

#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// Withholds what a Kubernetes node must keep for itself, and what its
// configuration excludes.
void ApplyNodeRules(const v1::NetConfig& config, v1::Device* device);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_DISCOVERY_NODE_RULES_H_
