#include "unprivileged-agent/dev/dev_family.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/dev/instance.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

std::vector<Offer> DevFamily::Offers(const v1::Inventory& /*inventory*/) const {
  return discovery_ == nullptr ? std::vector<Offer>() : discovery_->Offers();
}

std::optional<DeviceRef> DevFamily::FindInSharedPool(
    const std::string& pool, const std::string& name) const {
  if (!pool.starts_with(SharedPoolName(""))) return std::nullopt;
  uint32_t slot = 0;
  if (const size_t mark = name.rfind("-share");
      mark == std::string::npos ||
      !absl::SimpleAtoi(name.substr(mark + 6), &slot))
    slot = 1;
  return DeviceRef{"dev/" + pool, slot};
}

absl::Status DevRefiner::Refine(const Allocation& allocation,
                                v1::GrantRequest* request,
                                std::string* /*warning*/) {
  ASSIGN_OR_RETURN(const v1::GrantList grants, helper_->ListGrants());
  auto existing =
      std::ranges::find_if(grants.grants(), [&](const v1::GrantStatus& grant) {
        return grant.key().family() == v1::FAMILY_DEV &&
               grant.key().claim_uid() == allocation.claim.uid;
      });
  // A running pod keeps what it has, whatever has become of the configuration.
  if (existing != grants.grants().end() &&
      (existing->error().empty() || request->update_only())) {
    for (int i = 0;
         i < std::min(request->devices_size(), existing->devices_size()); ++i)
      *request->mutable_devices(i)->mutable_dev() = existing->devices(i).dev();
    return absl::OkStatus();
  }
  if (!discovery_->has_result())
    return absl::UnavailableError("discovery has only just started");
  const std::vector<Instance> instances = discovery_->Instances();
  for (v1::DeviceGrant& device : *request->mutable_devices()) {
    auto instance = std::ranges::find_if(instances, [&](const Instance& one) {
      return one.is_shared
                 ? device.device_id() == "dev/" + SharedPoolName(one.uid)
                 : device.device_id().ends_with("/" + one.uid);
    });
    if (instance == instances.end())
      return absl::NotFoundError("this node no longer sees the device");
    *device.mutable_dev() = instance->grant;
  }
  // The device is back under another node's name, as after a reboot.
  return existing == grants.grants().end() ? absl::OkStatus()
                                           : helper_->Revoke(request->key());
}

}  // namespace drawbridge
