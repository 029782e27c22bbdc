#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_DEVICE_SOURCE_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_DEVICE_SOURCE_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "inventory/device_inventory.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/lending/leases.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

// Somewhere that the helper gets devices from. Every call can be repeated.
class DeviceSource {
 public:
  virtual ~DeviceSource() = default;

  // Every device, including those that this node has reserved or borrowed.
  virtual std::vector<v1::NetDevice> Devices(DeviceFilter wanted) const = 0;

  // Whether the source has devices that it cannot list just now.
  virtual bool is_away() const { return false; }

  // This node's name in its lease keys.
  virtual std::string node() const = 0;

  virtual absl::Status Reserve(const v1::LeaseKey& key) = 0;
  virtual absl::StatusOr<v1::Lease> Lend(const v1::LendRequest& request,
                                         const NetNamespace& pod) = 0;

  // Takes the device out of `from`, if it is there.
  virtual absl::StatusOr<GiveBackResult> GiveBack(
      const v1::GiveBackRequest& request, const NetNamespace& from) = 0;
};

v1::LeaseKey MakeLeaseKey(const std::string& node,
                          const std::string& device_id);
v1::LendRequest MakeLendRequest(const v1::LeaseKey& key,
                                const std::string& name,
                                bool with_rdma = false);
v1::GiveBackRequest MakeGiveBackRequest(const v1::LeaseKey& key,
                                        bool end_lease);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_DEVICE_SOURCE_H_
