#include "unprivileged-agent/devices/publishing.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "proto/device.pb.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

std::vector<Json> DevicesToPublish(const DeviceFamily& family,
                                   const v1::DeviceList& list,
                                   DeviceNames* names) {
  std::vector<Offer> offers;
  for (const v1::Device& device : list.devices()) {
    std::optional<Offer> offer = family.Describe(device);
    if (offer && device.withheld().empty()) offers.push_back(*std::move(offer));
  }
  names->Assign(&offers);
  std::vector<Json> devices(offers.size());
  std::ranges::transform(offers, devices.begin(), [&](const Offer& offer) {
    return SliceDevice(offer, family.driver_name());
  });
  return devices;
}

}  // namespace drawbridge
