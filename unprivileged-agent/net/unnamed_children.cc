#include "unprivileged-agent/net/unnamed_children.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "base/status.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

absl::Status WithholdUnnamedChildren(const v1::NetDeviceList& list,
                                     const DeviceNames& names,
                                     const HelperClient& helper,
                                     std::vector<Offer>* offers) {
  if (std::ranges::none_of(list.devices(), [&](const v1::NetDevice& device) {
        return device.has_children() && !device.granted_shares().empty() &&
               names.Knows({device.id()});
      }))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::GrantList grants, helper.ListGrants());
  for (const v1::GrantStatus& grant : grants.grants()) {
    const Allocation allocation =
        FromGrantNote(grant.note()).value_or(Allocation());
    for (int i = 0; i < grant.devices_size() &&
                    std::cmp_less(i, allocation.devices.size());
         ++i) {
      if (allocation.devices[i].share_id.empty()) continue;
      std::erase_if(*offers, [&](const Offer& offer) {
        return offer.device.id == grant.devices(i).device_id() &&
               offer.device.share == grant.devices(i).share();
      });
    }
  }
  return absl::OkStatus();
}

}  // namespace drawbridge
