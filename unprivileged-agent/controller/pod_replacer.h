#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_POD_REPLACER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_POD_REPLACER_H_

#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Whether a pod that lacks one of its devices is to be deleted, so that its
// controller makes another. The chart's policy drawbridge-replace-pods holds
// the controller to the same.
bool ShouldReplace(const Json& pod);

// Deletes such pods. For one thread.
class PodReplacer {
 public:
  explicit PodReplacer(ApiClient* api) : api_(api) {}

  // `why` is what the node has said of the pod's claim.
  absl::Status Consider(const ObjectRef& pod, const std::string& why);

 private:
  // The last time that pods of one controller were replaced.
  struct Round {
    absl::Time start;
    absl::Duration pause;
  };

  bool IsDue(const std::string& owner_uid);

  ApiClient* api_;
  // By the uid of the pods' controller.
  std::map<std::string, Round> rounds_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_POD_REPLACER_H_
