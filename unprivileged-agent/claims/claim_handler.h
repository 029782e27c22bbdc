#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_HANDLER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_HANDLER_H_

#include <stop_token>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "proto/kubelet_dra.pb.h"
#include "unprivileged-agent/claims/allocation.h"

namespace drawbridge {

namespace dra = ::k8s::io::kubelet::pkg::apis::dra::v1;

// What stands behind a driver's DRA service. Calls can be repeated, and may run
// at once from any thread.
class ClaimHandler {
 public:
  virtual ~ClaimHandler() = default;

  // Both keep trying through a brief fault, since the kubelet's next try is a
  // minute away. `stop` cuts that short.
  virtual absl::StatusOr<dra::PrepareResult> Prepare(
      const ObjectRef& claim, const std::stop_token& stop) = 0;
  virtual absl::Status Unprepare(const ObjectRef& claim,
                                 const std::stop_token& stop) = 0;

  // For a prepared claim whose pod cannot have its other claims: undoes the
  // prepare if it holds what other pods may be waiting for, and says whether it
  // has.
  virtual bool GiveWay(const ObjectRef& /*claim*/) { return false; }
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_HANDLER_H_
