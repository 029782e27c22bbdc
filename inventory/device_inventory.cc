#include "inventory/device_inventory.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "proto/device.pb.h"

namespace drawbridge {

void DeviceInventory::Store(std::vector<v1::NetDevice> devices) {
  bool has_changed = false;
  {
    absl::MutexLock lock(&mutex_);
    has_changed = !std::ranges::equal(devices, devices_, {},
                                      &v1::NetDevice::SerializeAsString,
                                      &v1::NetDevice::SerializeAsString);
    devices_.swap(devices);
  }
  listener_.on_scan();
  if (has_changed) listener_.on_change();
}

std::vector<v1::NetDevice> DeviceInventory::devices(DeviceFilter wanted) const {
  std::vector<v1::NetDevice> found;
  absl::MutexLock lock(&mutex_);
  std::ranges::copy_if(devices_, std::back_inserter(found), wanted);
  return found;
}

std::optional<v1::NetDevice> DeviceInventory::Find(
    const std::string& id) const {
  absl::MutexLock lock(&mutex_);
  auto found = std::ranges::find(devices_, id, &v1::NetDevice::id);
  return found == devices_.end() ? std::nullopt : std::optional(*found);
}

}  // namespace drawbridge
