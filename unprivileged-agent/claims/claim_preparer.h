#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_PREPARER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_PREPARER_H_

#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/keyed_mutex.h"
#include "proto/helper.pb.h"
#include "proto/kubelet_dra.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_handler.h"
#include "unprivileged-agent/claims/claim_reporter.h"
#include "unprivileged-agent/claims/device_metadata.h"
#include "unprivileged-agent/claims/grant_refiner.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/claims/node_pods.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/kube/api_client.h"

namespace drawbridge {

// Turns one family's claims into grants, and ends them.
class ClaimPreparer final : public ClaimHandler {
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
    // Held, by a grant's LockName, while anything is decided about it.
    KeyedMutex* locks;
    // Null for no metadata files.
    PublishedDevice published;
  };

  ClaimPreparer(Parts parts, std::string node_name)
      : parts_(std::move(parts)), node_name_(std::move(node_name)) {}

  absl::StatusOr<dra::PrepareResult> Prepare(
      const ObjectRef& claim, const std::stop_token& stop) override;
  absl::Status Unprepare(const ObjectRef& claim,
                         const std::stop_token& stop) override;
  bool GiveWay(const ObjectRef& claim) override;

  // Prepares ahead of the kubelet, for a pod that is not yet bound. False if a
  // device is unavailable, which the claim's status then says. Any other
  // failure is left for the kubelet to meet.
  bool Reserve(const ObjectRef& claim, const std::stop_token& stop);

  // Brings a prepared claim's grant up to date: its pods, since the kubelet
  // makes no call for one that joins, and an address that was found in use.
  absl::Status Update(const ObjectRef& claim);

 private:
  absl::StatusOr<Allocation> Read(const ObjectRef& claim) const;
  absl::StatusOr<v1::GrantRequest> GrantFor(const Allocation& allocation,
                                            bool update_only) const;
  struct Attempt {
    std::optional<Allocation> allocation;
    // The failure is one that another device or node might not have.
    bool is_unavailable = false;
  };

  absl::StatusOr<dra::PrepareResult> Grant(Attempt* attempt) const;
  absl::StatusOr<dra::PrepareResult> KeepTrying(const ObjectRef& claim,
                                                const std::stop_token& stop,
                                                Attempt* attempt) const;
  bool EndEarlierGrant(const Allocation& allocation) const;
  absl::Status End(const ObjectRef& claim) const;
  v1::GrantKey KeyOf(const ObjectRef& claim) const;

  Parts parts_;
  const std::string node_name_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_CLAIM_PREPARER_H_
