#include "privileged-helper/grants/node_source.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "privileged-helper/grants/device_source.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {
namespace {

// The helper is its own lender's only borrower.
constexpr uid_t kSelf = 0;

v1::LeaseKey OwnKey(const std::string& device_id) {
  return MakeLeaseKey("local", device_id);
}

// The grant has already been checked against the node configuration.
absl::StatusOr<Lender::Trust> AdmitIfPresent(const v1::Device* device,
                                             const std::vector<v1::Device>&) {
  if (device == nullptr) return absl::NotFoundError("the device is gone");
  return Lender::Trust::kTrusted;
}

}  // namespace

std::vector<v1::Device> NodeSource::Devices() const {
  std::vector<v1::Device> devices;
  for (Lender::Holding& holding : lender_->Holdings())
    devices.push_back(std::move(holding.device));
  return devices;
}

absl::Status NodeSource::Reserve(const std::string& device_id) {
  return lender_->Reserve(kSelf, OwnKey(device_id), AdmitIfPresent).status();
}

absl::StatusOr<v1::Lease> NodeSource::Lend(const std::string& device_id,
                                           const std::string& name,
                                           bool with_rdma,
                                           const NetNamespace& pod) {
  return lender_->Lend(kSelf,
                       MakeLendRequest(OwnKey(device_id), name, with_rdma), pod,
                       AdmitIfPresent);
}

absl::Status NodeSource::GiveBack(const std::string& device_id,
                                  const NetNamespace& from, bool end_lease) {
  return lender_->GiveBack(
      kSelf, MakeGiveBackRequest(OwnKey(device_id), end_lease), from);
}

}  // namespace drawbridge
