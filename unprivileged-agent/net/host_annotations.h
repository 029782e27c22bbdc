#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_HOST_ANNOTATIONS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_HOST_ANNOTATIONS_H_

#include <map>
#include <string>

#include "proto/device.pb.h"
#include "unprivileged-agent/net/quota_choice.h"

namespace drawbridge {

// The annotations with which a node's slices say what its host keeps out of
// them, for `drawbridge why`.
std::map<std::string, std::string> HostAnnotations(
    const v1::NetDeviceList& list, const QuotaChoice::Outcome& outcome);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_HOST_ANNOTATIONS_H_
