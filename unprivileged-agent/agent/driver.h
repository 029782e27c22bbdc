#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_DRIVER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_DRIVER_H_

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/agent/served_families.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_binder.h"
#include "unprivileged-agent/claims/claim_preparer.h"
#include "unprivileged-agent/claims/claim_reporter.h"
#include "unprivileged-agent/claims/grant_refiner.h"
#include "unprivileged-agent/claims/grant_updater.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/topology.h"
#include "unprivileged-agent/kubelet/health_board.h"
#include "unprivileged-agent/kubelet/kubelet_plugin.h"
#include "unprivileged-agent/net/quota_keeper.h"
#include "unprivileged-agent/slices/gate_probe.h"
#include "unprivileged-agent/slices/slice_publisher.h"

namespace drawbridge {

// Each driver name that the node has ever served has such a file in the
// plugin's folder.
inline constexpr char kNamesSuffix[] = ".names.json";

// One family, served as one DRA driver.
class Driver {
 public:
  static absl::StatusOr<std::unique_ptr<Driver>> Start(
      ServedFamily served, const AgentContext& context);

  const DeviceFamily& family() const { return *family_; }
  SlicePublisher* publisher() { return &publisher_; }

  // One call at a time.
  void OnDevices(const v1::Inventory& list);
  void OnGrants(const v1::GrantList& list);

  // Ahead of the kubelet.
  void Prepare(const ObjectRef& claim);

  // OK once registered, while its slices are up to date.
  absl::Status Readiness() const;

  // Brings the metrics that no event sets up to date.
  void UpdateMetrics() const;

 private:
  Driver(ServedFamily served, const AgentContext& context);

  void AskForGatesAgain();
  void Take(const v1::Inventory& list) ABSL_EXCLUSIVE_LOCKS_REQUIRED(offering_);
  void Publish(const v1::Inventory& list,
               std::map<std::string, std::string> annotations);

  const AgentContext context_;
  std::unique_ptr<DeviceFamily> family_;
  std::unique_ptr<GrantRefiner> refiner_;
  const NumaRules numa_;
  // As last logged.
  std::string why_no_offers_;
  DeviceNames names_;
  absl::Mutex offering_;
  GateProbe probe_;
  SlicePublisher publisher_;
  ClaimReporter reporter_;
  ClaimPreparer preparer_;
  GrantUpdater updater_;
  HealthBoard health_;
  // Only for the network's driver, and the first only once it is needed.
  std::optional<ClaimBinder> binder_;
  std::optional<QuotaKeeper> quota_;
  std::unique_ptr<KubeletPlugin> plugin_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_DRIVER_H_
