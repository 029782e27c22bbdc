#include "unprivileged-agent/net/net_refiner.h"

#include <sys/socket.h>

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "base/addresses.h"
#include "base/device_parts.h"
#include "base/settings_file.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/net/address_range.h"

namespace drawbridge {
namespace {

using Shares = std::set<std::pair<std::string, uint32_t>>;

bool WantsAddress(const v1::DeviceGrant& grant) {
  return grant.net().interface().addresses().empty() &&
         !grant.net().interface().dhcp() && !grant.net().verbs_only();
}

// A repeated grant must be the same, whatever has changed since.
void RepeatChoices(const v1::GrantStatus& existing, v1::GrantRequest* request) {
  for (int i = 0;
       i < std::min(existing.devices_size(), request->devices_size()); ++i) {
    v1::DeviceGrant* grant = request->mutable_devices(i);
    const v1::DeviceGrant& before = existing.devices(i);
    if (grant->share() == 0) grant->set_share(before.share());
    if (WantsAddress(*grant) && !before.net().interface().addresses().empty())
      *grant->mutable_net()->mutable_interface()->mutable_addresses() =
          before.net().interface().addresses();
  }
}

absl::Status CheckOutside(const v1::NetConfig::AddressPool& pool,
                          const v1::DeviceGrant& grant) {
  const AddressRange range(pool);
  for (const std::string& address : grant.net().interface().addresses()) {
    if (range.Contains(ParseIpPrefix(address).value()))
      return absl::InvalidArgumentError(absl::StrCat(
          "interface.addresses: ", address, " is in the pool ",
          range.ToString(), ", which could give it to another claim"));
  }
  return absl::OkStatus();
}

bool CanCarry(const v1::DeviceGrant& grant, const v1::Device& device,
              int family) {
  constexpr uint32_t kMinIpv6Mtu = 1280;
  return family == AF_INET || (grant.net().interface().has_mtu()
                                   ? grant.net().interface().mtu()
                                   : device.link().mtu()) >= kMinIpv6Mtu;
}

absl::Status ChooseChild(const v1::Device& parent, Shares* taken,
                         v1::DeviceGrant* grant) {
  for (uint32_t share = 1; share <= parent.shares(); ++share) {
    if (!taken->emplace(parent.id(), share).second) continue;
    grant->set_share(share);
    return absl::OkStatus();
  }
  return absl::AbortedError(absl::StrCat("other claims still hold all ",
                                         parent.shares(), " children of ",
                                         KernelName(parent)));
}

}  // namespace

bool NetRefiner::MayBeInherited(const std::string& claim_uid) {
  absl::MutexLock lock(&mutex_);
  if (!inherited_) {
    const absl::StatusOr<v1::GrantList> grants = helper_->ListGrants();
    if (!grants.ok()) return true;
    inherited_.emplace();
    for (const v1::GrantStatus& grant : grants->grants())
      inherited_->insert(grant.key().claim_uid());
  }
  return inherited_->contains(claim_uid);
}

absl::Status NetRefiner::Refine(const Allocation& allocation,
                                v1::GrantRequest* request,
                                std::string* /*warning*/) {
  const bool chooses =
      !config_.address_pools().empty() || !config_.children().empty();
  if (request->devices().empty() ||
      (!chooses && !MayBeInherited(allocation.claim.uid)))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::GrantList grants, helper_->ListGrants());
  std::set<std::string> granted;
  Shares taken;
  for (const v1::GrantStatus& grant : grants.grants()) {
    if (grant.key().family() != v1::FAMILY_NET) continue;
    if (grant.key().claim_uid() == allocation.claim.uid) {
      RepeatChoices(grant, request);
      return absl::OkStatus();
    }
    granted.insert(grant.key().claim_uid());
    for (const v1::DeviceGrant& device : grant.devices())
      taken.emplace(device.device_id(), device.share());
  }
  if (request->update_only() || !chooses) return absl::OkStatus();

  ASSIGN_OR_RETURN(const v1::DeviceList list, helper_->ListDevices());
  for (int i = 0; i < request->devices_size(); ++i) {
    v1::DeviceGrant* grant = request->mutable_devices(i);
    auto device =
        std::ranges::find(list.devices(), grant->device_id(), &v1::Device::id);
    if (device == list.devices().end())
      return absl::NotFoundError(Quoted(grant->device_id()) +
                                 " is not on offer on this node");
    if (device->has_children() && grant->share() == 0)
      RETURN_IF_ERROR(ChooseChild(*device, &taken, grant));
    const bool wants_address = WantsAddress(*grant);
    std::set<int> families;
    for (const v1::NetConfig::AddressPool& pool : config_.address_pools()) {
      if (!ComesWithLink(*device) ||
          !AnySelectorMatches(pool.devices(), *device))
        continue;
      if (!wants_address) RETURN_IF_ERROR(CheckOutside(pool, *grant));
      const int family = ParseIpPrefix(pool.subnet())->family;
      if (!wants_address || !CanCarry(*grant, *device, family) ||
          !families.insert(family).second)
        continue;
      ASSIGN_OR_RETURN(
          *grant->mutable_net()->mutable_interface()->add_addresses(),
          addresses_.Take(pool, allocation.claim, i, granted));
    }
  }
  return absl::OkStatus();
}

absl::Status NetRefiner::Release(const std::string& claim_uid) {
  // The claim can be older than the configuration. But a node without pools
  // ends a pod even if the API server fails to answer.
  const absl::Status status =
      WithContext(addresses_.Free(claim_uid), "free the claim's addresses");
  return config_.address_pools().empty() ? absl::OkStatus() : status;
}

}  // namespace drawbridge
