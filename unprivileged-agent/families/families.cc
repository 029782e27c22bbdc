#include "unprivileged-agent/families/families.h"

#include <memory>
#include <vector>

#include "base/sysfs.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/net/net_family.h"

namespace drawbridge {

std::vector<std::unique_ptr<DeviceFamily>> MakeFamilies(
    const v1::NodeConfig& config, const Sysfs& sysfs) {
  std::vector<std::unique_ptr<DeviceFamily>> families;
  if (config.net().enabled())
    families.push_back(std::make_unique<NetFamily>(config.net(), sysfs));
  return families;
}

}  // namespace drawbridge
