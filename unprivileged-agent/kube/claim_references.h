#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_CLAIM_REFERENCES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_CLAIM_REFERENCES_H_

#include <string>
#include <vector>

#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// One of the claims that a pod needs.
struct ClaimReference {
  // Empty until the claim has been made from its template.
  std::string claim_name;
  std::string template_name;
};

// Those of the pod's spec, and the one for its extended resources, once the
// scheduler has made that.
std::vector<ClaimReference> ClaimReferencesOf(const Json& pod);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_CLAIM_REFERENCES_H_
