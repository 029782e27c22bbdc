#include "unprivileged-agent/net/pool_addresses.h"

#include <sys/socket.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/net_settings.pb.h"
#include "proto/settings.pb.h"
#include "rules/device_parts.h"
#include "rules/net_settings.h"
#include "rules/selectors.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/metrics/metrics.h"
#include "unprivileged-agent/net/address_book.h"
#include "unprivileged-agent/net/address_leases.h"
#include "unprivileged-agent/net/address_range.h"
#include "unprivileged-agent/net/sticky_addresses.h"

namespace drawbridge {
namespace {

bool WantsAddress(const v1::DeviceGrant& grant) {
  return !ChoosesAddresses(grant.net()) && !grant.net().verbs_only();
}

bool CanCarry(const v1::DeviceGrant& grant, const v1::NetDevice& device,
              int family) {
  const v1::NetSettings::Interface& interface = grant.net().interface();
  return family == AF_INET ||
         (interface.has_mtu() ? interface.mtu() : device.link().mtu()) >=
             kMinIpv6Mtu;
}

absl::Status CheckOutside(const std::vector<AddressRange>& ranges,
                          const v1::DeviceGrant& grant) {
  for (const IpPrefix& address :
       ParseIpPrefixes(grant.net().interface().addresses())) {
    for (const AddressRange& range : ranges) {
      if (range.Contains(address))
        return absl::InvalidArgumentError(absl::StrCat(
            "interface.addresses: ", address.ToString(), " is in the pool ",
            range.ToString(), ", which could give it to another claim"));
    }
  }
  return absl::OkStatus();
}

// The bytes of the addresses of the node's links and its grants, and of those
// that the claim takes for somebody else's.
std::set<std::string> KnownAddresses(const v1::NetDeviceList& devices,
                                     const v1::GrantList& grants,
                                     const v1::GrantRequest& request) {
  std::set<std::string> known;
  auto add = [&](absl::string_view text) {
    if (const std::optional<IpPrefix> address =
            ParseIpAddress(text.substr(0, text.find('/'))))
      known.insert(address->bytes);
  };
  for (const v1::NetDevice& device : devices.devices())
    std::ranges::for_each(device.link().addresses(), add);
  for (const v1::GrantStatus& grant : grants.grants()) {
    for (const v1::DeviceGrant& device : grant.devices())
      std::ranges::for_each(device.net().interface().addresses(), add);
  }
  for (const v1::DeviceGrant& device : request.devices()) {
    std::ranges::for_each(device.net().interface().addresses(), add);
    for (const v1::NetSettings::Route& route : device.net().routes())
      add(route.gateway());
    for (const v1::NetSettings::Neighbor& neighbor : device.net().neighbors())
      add(neighbor.destination());
  }
  return known;
}

}  // namespace

PoolAddresses::PoolAddresses(v1::NetConfig config, const HelperClient* helper,
                             ApiClient* api, const std::string& name_space,
                             const std::string& node_name)
    : config_(std::move(config)),
      helper_(helper),
      api_(api),
      leases_(api, name_space),
      book_(api, &leases_, node_name) {
  if (config_.address_pools().empty()) return;
  watcher_ = std::jthread([this, node_name](const std::stop_token& stop) {
    leases_.Follow(
        [&](const AddressLease* lease) {
          if (lease == nullptr || lease->node == node_name) changes_.Notify();
        },
        stop);
  });
  keeper_ = std::jthread([this](const std::stop_token& stop) { Keep(stop); });
}

std::vector<AddressRange> PoolAddresses::RangesOf(const v1::NetDevice& device,
                                                  int family) const {
  std::vector<AddressRange> ranges;
  for (const v1::NetConfig::AddressPool& pool : config_.address_pools()) {
    if (const AddressRange range(pool);
        range.first().family == family && ComesWithLink(device) &&
        AnySelectorMatches(pool.devices(), device))
      ranges.push_back(range);
  }
  return ranges;
}

absl::Status PoolAddresses::AddStickyKeys(
    const Allocation& allocation, std::vector<AddressBook::Want>* wants) const {
  if (allocation.pods.empty() ||
      std::ranges::none_of(*wants, [](const AddressBook::Want& want) {
        return std::ranges::any_of(want.ranges, &AddressRange::is_sticky);
      }))
    return absl::OkStatus();
  const absl::StatusOr<Json> pod = api_->Get(PodPath(allocation.pods.front()));
  // NotFound would say that the claim's device is gone.
  if (absl::IsNotFound(pod.status()))
    return absl::FailedPreconditionError("the claim's pod no longer exists");
  RETURN_IF_ERROR(pod.status());
  for (AddressBook::Want& want : *wants)
    want.kept_for = StickyKeyOf(*pod, allocation.object, want.device);
  return absl::OkStatus();
}

absl::Status PoolAddresses::Assign(const Allocation& allocation,
                                   const v1::NetDeviceList& devices,
                                   const v1::GrantList& grants,
                                   v1::GrantRequest* request) {
  std::vector<AddressBook::Want> wants;
  for (int i = 0; i < request->devices_size(); ++i) {
    const v1::DeviceGrant& grant = request->devices(i);
    const v1::NetDevice& device = *std::ranges::find(
        devices.devices(), grant.device_id(), &v1::NetDevice::id);
    for (const int family : {AF_INET, AF_INET6}) {
      std::vector<AddressRange> ranges = RangesOf(device, family);
      RETURN_IF_ERROR(CheckOutside(ranges, grant));
      if (WantsAddress(grant) && !ranges.empty() &&
          CanCarry(grant, device, family))
        wants.push_back({i, std::move(ranges)});
    }
  }
  if (wants.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(AddStickyKeys(allocation, &wants));
  ASSIGN_OR_RETURN(const std::vector<IpPrefix> addresses,
                   book_.Take(allocation.claim, wants,
                              KnownAddresses(devices, grants, *request)));
  for (size_t i = 0; i < wants.size(); ++i)
    request->mutable_devices(wants[i].device)
        ->mutable_net()
        ->mutable_interface()
        ->add_addresses(addresses[i].ToString());
  return absl::OkStatus();
}

absl::Status PoolAddresses::Repeat(const Allocation& allocation,
                                   const v1::GrantStatus& existing,
                                   const v1::GrantList& grants,
                                   v1::GrantRequest* request) {
  for (int i = 0;
       i < std::min(existing.devices_size(), request->devices_size()); ++i) {
    const v1::DeviceGrant& before = existing.devices(i);
    if (!WantsAddress(request->devices(i)) ||
        before.net().interface().addresses().empty())
      continue;
    auto* addresses = request->mutable_devices(i)
                          ->mutable_net()
                          ->mutable_interface()
                          ->mutable_addresses();
    *addresses = before.net().interface().addresses();
    for (std::string& text : *addresses) {
      const IpPrefix address = ParseIpPrefix(text).value();
      if (address.Address() != existing.address_in_use()) continue;
      book_.Shun(address);
      ASSIGN_OR_RETURN(const v1::Inventory inventory, helper_->ListDevices());
      const v1::NetDeviceList& devices = inventory.net();
      const auto device = std::ranges::find(
          devices.devices(), before.device_id(), &v1::NetDevice::id);
      if (device == devices.devices().end() ||
          RangesOf(*device, address.family).empty())
        continue;
      std::vector<AddressBook::Want> wants = {
          {i, RangesOf(*device, address.family)}};
      RETURN_IF_ERROR(AddStickyKeys(allocation, &wants));
      // With no other to be had, the helper keeps trying this one.
      const absl::StatusOr<std::vector<IpPrefix>> other = book_.Take(
          allocation.claim, wants, KnownAddresses(devices, grants, *request));
      LogIfError(other.status(), "replace the address " + text);
      if (other.ok()) text = other->front().ToString();
    }
  }
  return absl::OkStatus();
}

void PoolAddresses::Free(const std::string& claim_uid) {
  // The claim can be older than the configuration. A pod ends even if the API
  // server fails to answer, since what is left is found later.
  LogIfError(book_.Free(claim_uid), "free the claim's addresses");
  changes_.Notify();
}

void PoolAddresses::UpdateMetrics(Metrics* metrics) const {
  if (!leases_.AwaitList(absl::ZeroDuration())) return;
  for (const v1::NetConfig::AddressPool& pool : config_.address_pools()) {
    const AddressRange range(pool);
    const std::vector<AddressLease> used =
        leases_.Where([&](const AddressLease& lease) {
          return range.Contains(lease.address);
        });
    metrics->SetAddressPool(range.ToString(), range.Size(), used.size());
  }
}

absl::StatusOr<std::vector<AddressBook::Holding>> PoolAddresses::Holdings()
    const {
  ASSIGN_OR_RETURN(const v1::GrantList grants, helper_->ListGrants());
  std::vector<AddressBook::Holding> holdings;
  for (const v1::GrantStatus& grant : grants.grants()) {
    ObjectRef claim = FromGrantNote(grant.note()).value_or(Allocation()).claim;
    claim.uid = grant.key().claim_uid();
    for (int i = 0; i < grant.devices_size(); ++i) {
      for (const IpPrefix& address :
           ParseIpPrefixes(grant.devices(i).net().interface().addresses())) {
        // The pool that it came from can since have been changed.
        const bool is_pooled =
            leases_.Has(address) ||
            std::ranges::any_of(config_.address_pools(),
                                [&](const v1::NetConfig::AddressPool& pool) {
                                  return AddressRange(pool).Contains(address);
                                });
        if (is_pooled) holdings.push_back({address, claim, i});
      }
    }
  }
  return holdings;
}

void PoolAddresses::Keep(const std::stop_token& stop) {
  absl::Duration patience = absl::InfiniteDuration();
  for (uint64_t seen = 0; SleepUnlessStopped(absl::Milliseconds(100), stop);) {
    changes_.Wait(&seen, patience, stop);
    if (stop.stop_requested() || !leases_.AwaitList(absl::ZeroDuration()))
      continue;
    const absl::StatusOr<bool> has_work =
        book_.Reconcile([this] { return Holdings(); });
    if (!absl::IsUnavailable(has_work.status()))
      LogIfError(has_work.status(), "check the records of addresses");
    patience =
        has_work.value_or(true) ? absl::Seconds(2) : absl::InfiniteDuration();
  }
}

}  // namespace drawbridge
