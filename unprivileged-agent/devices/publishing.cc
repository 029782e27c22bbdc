#include "unprivileged-agent/devices/publishing.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/devices/topology.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

std::vector<Offer> NamedOffers(const DeviceFamily& family,
                               const v1::DeviceList& list, DeviceNames* names,
                               const NumaRules& numa) {
  std::vector<Offer> offers;
  for (const v1::Device& device : list.devices()) {
    if (!device.withheld().empty()) continue;
    for (Offer& offer : family.Describe(device))
      offers.push_back(std::move(offer));
  }
  numa.Apply(family.id() == v1::FAMILY_CPU, &offers);
  names->Assign(&offers);
  std::ranges::sort(offers, {}, &Offer::name);
  family.Arrange(list, &offers);
  return offers;
}

std::vector<Json> SliceDevices(const std::vector<Offer>& offers,
                               const std::string& driver) {
  std::vector<Json> devices(offers.size());
  std::ranges::transform(offers, devices.begin(), [&](const Offer& offer) {
    return SliceDevice(offer, driver);
  });
  return devices;
}

}  // namespace drawbridge
