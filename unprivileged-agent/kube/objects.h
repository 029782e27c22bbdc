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

inline bool HasEnded(const Json& pod) {
  const std::string phase = TextAt(pod, "status.phase");
  return phase == "Succeeded" || phase == "Failed";
}

inline bool HasEndedOrIsEnding(const Json& pod) {
  return HasEnded(pod) || !TextAt(pod, "metadata.deletionTimestamp").empty();
}

inline bool IsSidecar(const Json& init_container) {
  return TextAt(init_container, "restartPolicy") == "Always";
}

// The alternatives of a claim's request, or else its one exact form.
inline Json::array_t AlternativesOf(const Json& request) {
  const Json::array_t& alternatives = ListAt(request, "firstAvailable");
  return alternatives.empty() ? Json::array_t(1, JsonAt(request, "exactly"))
                              : alternatives;
}

// The entry of that type in the `conditions` of `status`; null if there is
// none.
inline Json ConditionOf(const Json& status, const std::string& type) {
  for (const Json& condition : ListAt(status, "conditions")) {
    if (TextAt(condition, "type") == type) return condition;
  }
  return nullptr;
}

// The reference to the object that would replace a pod; null for a bare or a
// static pod.
inline Json ControllerOf(const Json& pod) {
  for (const Json& owner : ListAt(pod, "metadata.ownerReferences")) {
    if (JsonAt(owner, "controller") == true && TextAt(owner, "kind") != "Node")
      return owner;
  }
  return nullptr;
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_OBJECTS_H_
