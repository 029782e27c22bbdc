#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_NODE_SOURCE_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_NODE_SOURCE_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/node/network/device_source.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

// The devices of the helper's own network namespace.
class NodeSource final : public DeviceSource {
 public:
  explicit NodeSource(std::unique_ptr<Lender> lender)
      : lender_(std::move(lender)) {}

  std::vector<v1::NetDevice> Devices() const override;
  std::string node() const override { return "local"; }
  absl::Status Reserve(const v1::LeaseKey& key) override;
  absl::StatusOr<v1::Lease> Lend(const v1::LendRequest& request,
                                 const NetNamespace& pod) override;
  absl::Status GiveBack(const v1::GiveBackRequest& request,
                        const NetNamespace& from) override;

 private:
  std::unique_ptr<Lender> lender_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_NODE_SOURCE_H_
