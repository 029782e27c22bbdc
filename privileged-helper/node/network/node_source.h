#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_NODE_SOURCE_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_NODE_SOURCE_H_

#include <cstdint>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/change_signal.h"
#include "inventory/device_inventory.h"
#include "inventory/device_monitor.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/scan_facts.h"
#include "inventory/verbs_probe.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/lending/safeguards.h"
#include "privileged-helper/lending/sweep_timer.h"
#include "privileged-helper/node/network/device_source.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
namespace drawbridge {

// The devices of the helper's own network namespace.
class NodeSource final : public DeviceSource {
 public:
  // `sysctls` is where /proc/sys/net is mounted.
  NodeSource(ScanOptions scan, const std::string& sysctls,
             ChangeSignal* changes);

  // Loads the leases of `folder`, and reconciles them with the kernel. `living`
  // has the inodes of the pods' namespaces that have outlived our absence.
  absl::Status Start(const std::string& folder,
                     const std::set<uint64_t>& living);

  std::vector<v1::NetDevice> Devices(DeviceFilter wanted) const override;
  std::string node() const override { return "local"; }
  absl::Status Reserve(const v1::LeaseKey& key) override;
  absl::StatusOr<v1::Lease> Lend(const v1::LendRequest& request,
                                 const NetNamespace& pod) override;
  absl::StatusOr<GiveBackResult> GiveBack(const v1::GiveBackRequest& request,
                                          const NetNamespace& from) override;

 private:
  // Waits a few seconds at most, while the device is on its way home.
  void AwaitReturn(const v1::LeaseKey& key);

  ChangeSignal* changes_;
  VerbsProbe verbs_;
  SweepTimer timer_;
  DeviceMonitor monitor_;
  Safeguards no_safeguards_;
  Lender lender_;
  std::jthread watcher_;
  std::jthread sweeper_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_NODE_SOURCE_H_
