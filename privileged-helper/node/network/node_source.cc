#include "privileged-helper/node/network/node_source.h"

#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/lending/terms.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {
namespace {

// The helper is its own lender's only borrower.
constexpr uid_t kSelf = 0;

// The grant has already been checked against the node configuration.
absl::StatusOr<Terms> AdmitIfPresent(const v1::NetDevice* device,
                                     const std::vector<v1::NetDevice>&) {
  if (device == nullptr) return absl::NotFoundError("the device is gone");
  return Terms();
}

}  // namespace

std::vector<v1::NetDevice> NodeSource::Devices() const {
  std::vector<v1::NetDevice> devices;
  for (Lender::Holding& holding : lender_->Holdings())
    devices.push_back(std::move(holding.device));
  return devices;
}

absl::Status NodeSource::Reserve(const v1::LeaseKey& key) {
  ASSIGN_OR_RETURN(const NetNamespace own,
                   NetNamespace::Open(kOwnNetNamespace));
  return lender_->Reserve({kSelf, 0, &own}, key, AdmitIfPresent).status();
}

absl::StatusOr<v1::Lease> NodeSource::Lend(const v1::LendRequest& request,
                                           const NetNamespace& pod) {
  return lender_->Lend(
      {kSelf, 0, &pod}, request, AdmitIfPresent,
      [](const v1::NetDevice&, bool) { return v1::VfSettings(); });
}

absl::Status NodeSource::GiveBack(const v1::GiveBackRequest& request,
                                  const NetNamespace& from) {
  return lender_->GiveBack({kSelf, 0, &from}, request);
}

}  // namespace drawbridge
