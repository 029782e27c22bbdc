// Facts about Kubernetes' own objects that several parts need.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_OBJECTS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_OBJECTS_H_

#include <string>

#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// The owner reference of an object that goes when its node does.
inline Json OwnedByNode(const std::string& name, const std::string& uid) {
  return {{"apiVersion", "v1"}, {"kind", "Node"}, {"name", name}, {"uid", uid}};
}

inline bool HasEndedOrIsEnding(const Json& pod) {
  const std::string phase = TextAt(pod, "status.phase");
  return phase == "Succeeded" || phase == "Failed" ||
         !TextAt(pod, "metadata.deletionTimestamp").empty();
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_OBJECTS_H_
