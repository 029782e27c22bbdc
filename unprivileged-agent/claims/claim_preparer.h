#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_PREPARER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_PREPARER_H_

#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/keyed_mutex.h"
#include "proto/helper.pb.h"
#include "proto/kubelet_dra.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_reporter.h"
#include "unprivileged-agent/claims/grant_refiner.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/claims/node_pods.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/kube/api_client.h"

namespace drawbridge {

namespace dra = ::k8s::io::kubelet::pkg::apis::dra::v1;

// Turns one family's claims into grants, and ends them. Calls can be repeated,
// and may run at once from any thread.
class ClaimPreparer {
 public:
  struct Parts {
    ApiClient* api;
    const HelperClient* helper;
    const DeviceFamily* family;
    const DeviceNames* names;
    const NodePods* pods;
    ClaimReporter* reporter;
    // May be null.
    GrantRefiner* refiner;
  };

  ClaimPreparer(Parts parts, std::string node_name)
      : parts_(parts), node_name_(std::move(node_name)) {}

  // Both keep trying through a brief fault, since the kubelet's next try is a
  // minute away. `stop` cuts that short.
  absl::StatusOr<dra::PrepareResult> Prepare(const ObjectRef& claim,
                                             const std::stop_token& stop);
  absl::Status Unprepare(const ObjectRef& claim, const std::stop_token& stop);

  // Brings the pods of a prepared claim's grant up to date. The kubelet makes
  // no call for a pod that joins one.
  absl::Status UpdatePods(const ObjectRef& claim);

 private:
  absl::StatusOr<Allocation> Read(const ObjectRef& claim) const;
  absl::StatusOr<v1::GrantRequest> GrantFor(const Allocation& allocation,
                                            bool update_only) const;
  absl::StatusOr<dra::PrepareResult> Grant(const Allocation& allocation) const;
  v1::GrantKey KeyOf(const ObjectRef& claim) const;

  Parts parts_;
  const std::string node_name_;
  KeyedMutex claim_locks_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_PREPARER_H_
