#include "unprivileged-agent/kube/claim_references.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

std::vector<ClaimReference> ClaimReferencesOf(const Json& pod) {
  std::map<std::string, std::string> made;
  for (const Json& status : ListAt(pod, "status.resourceClaimStatuses"))
    made[TextAt(status, "name")] = TextAt(status, "resourceClaimName");
  std::vector<ClaimReference> references;
  for (const Json& entry : ListAt(pod, "spec.resourceClaims")) {
    ClaimReference reference{TextAt(entry, "resourceClaimName"),
                             TextAt(entry, "resourceClaimTemplateName")};
    if (const auto found = made.find(TextAt(entry, "name"));
        found != made.end()) {
      // A status without a claim says that the pod needs none.
      if (found->second.empty()) continue;
      reference.claim_name = found->second;
    }
    references.push_back(std::move(reference));
  }
  if (std::string extended =
          TextAt(pod, "status.extendedResourceClaimStatus.resourceClaimName");
      !extended.empty())
    references.push_back({.claim_name = std::move(extended)});
  return references;
}

}  // namespace drawbridge
