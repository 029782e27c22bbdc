#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_GRANT_REFINER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_GRANT_REFINER_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/metrics/metrics.h"

namespace drawbridge {

// For a family whose grants need more than the claim says. Safe from any
// thread.
class GrantRefiner {
 public:
  virtual ~GrantRefiner() = default;

  // Completes `request`, which has a device for each of the allocation's that
  // is no observer. A `warning` is told to the user, and stops nothing.
  virtual absl::Status Refine(const Allocation& allocation,
                              v1::GrantRequest* request,
                              std::string* warning) = 0;

  struct Warning {
    std::string reason;
    std::string message;
  };

  // What the user should know about a grant that has been made, if anything.
  virtual std::optional<Warning> Review(const v1::GrantRequest& /*request*/,
                                        const v1::GrantResponse& /*response*/) {
    return std::nullopt;
  }

  // Told whenever the helper's grants have changed.
  virtual void OnGrants() {}

  // Called before each scrape. It must not wait.
  virtual void UpdateMetrics(Metrics* /*metrics*/) const {}

  // Whether Refine has taken something for the claim that others may be waiting
  // for.
  virtual bool HoldsAnything(const std::string& /*claim_uid*/) const {
    return false;
  }

  // Gives up what Refine has taken, once the claim has no grant.
  virtual absl::Status Release(const std::string& /*claim_uid*/) {
    return absl::OkStatus();
  }
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_GRANT_REFINER_H_
