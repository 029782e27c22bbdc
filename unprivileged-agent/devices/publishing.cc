#include "unprivileged-agent/devices/publishing.h"

#include <algorithm>
#include <string>
#include <vector>

#include "proto/device.pb.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/devices/topology.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

std::vector<Offer> NamedOffers(const DeviceFamily& family,
                               const v1::Inventory& list, DeviceNames* names,
                               const NumaRules& numa) {
  std::vector<Offer> offers = family.Offers(list);
  numa.Apply(family.offers_cpus(), &offers);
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
