#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_DRIVER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_DRIVER_H_

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/keyed_mutex.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/claim_binder.h"
#include "unprivileged-agent/claims/claim_preparer.h"
#include "unprivileged-agent/claims/claim_reporter.h"
#include "unprivileged-agent/claims/grant_refiner.h"
#include "unprivileged-agent/claims/grant_updater.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/claims/node_pods.h"
#include "unprivileged-agent/dev/discovery.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/topology.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kubelet/health_board.h"
#include "unprivileged-agent/kubelet/kubelet_plugin.h"
#include "unprivileged-agent/metrics/metrics.h"
#include "unprivileged-agent/net/quota_keeper.h"
#include "unprivileged-agent/slices/gate_probe.h"
#include "unprivileged-agent/slices/slice_publisher.h"

namespace drawbridge {

// Each driver name that the node has ever served has such a file in the
// plugin's folder.
inline constexpr char kNamesSuffix[] = ".names.json";

// What the drivers of one agent share.
struct AgentContext {
  const v1::NodeConfig* config;
  ApiClient* api;
  const HelperClient* helper;
  NodePods* pods;
  const Discovery* discovery;
  Metrics* metrics;
  // See ClaimPreparer.
  KeyedMutex* locks;
  std::string node_name;
  // Drawbridge's own.
  std::string name_space;
  std::string kubelet_root;
  // Requested as the agent begins to stop.
  std::stop_token stop;
};

// One family, served as one DRA driver.
class Driver {
 public:
  static absl::StatusOr<std::unique_ptr<Driver>> Start(
      std::unique_ptr<DeviceFamily> family, const AgentContext& context);

  ~Driver();

  v1::Family family() const { return family_->id(); }

  // One call at a time.
  void OnDevices(const v1::DeviceList& list);
  void OnGrants(const v1::GrantList& list);

  // Ahead of the kubelet.
  void Prepare(const ObjectRef& claim);

  // OK once registered, while its slices are up to date.
  absl::Status Readiness() const;

  // Brings the metrics that no event sets up to date.
  void UpdateMetrics() const;

 private:
  Driver(std::unique_ptr<DeviceFamily> family, const AgentContext& context);

  void AskForGatesAgain();
  void Take(const v1::DeviceList& list)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(offering_);
  void Publish(const v1::DeviceList& list);

  const AgentContext context_;
  std::unique_ptr<DeviceFamily> family_;
  std::unique_ptr<GrantRefiner> refiner_;
  const NumaRules numa_;
  // As last logged.
  std::string why_no_offers_;
  DeviceNames names_;
  absl::Mutex offering_;
  bool is_ending_ ABSL_GUARDED_BY(offering_) = false;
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
