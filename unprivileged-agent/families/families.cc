#include "unprivileged-agent/families/families.h"

#include <memory>
#include <set>
#include <string>

#include "base/sysfs.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/cpu/cpu_family.h"
#include "unprivileged-agent/dev/dev_family.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/gpu/gpu_family.h"
#include "unprivileged-agent/net/net_family.h"

namespace drawbridge {

DeviceFamilies AllFamilies(const v1::NodeConfig& config,
                           const std::string& sysroot) {
  DeviceFamilies families;
  families.push_back(std::make_unique<NetFamily>(config.net(), Sysfs(sysroot)));
  families.push_back(std::make_unique<CpuFamily>(config.cpu(), Sysfs(sysroot)));
  families.push_back(std::make_unique<GpuFamily>(config.gpu(), sysroot));
  families.push_back(std::make_unique<DevFamily>(config.dev()));
  return families;
}

DeviceFamilies EnabledFamilies(const v1::NodeConfig& config,
                               const std::string& sysroot) {
  DeviceFamilies families = AllFamilies(config, sysroot);
  std::erase_if(families, [](const std::unique_ptr<DeviceFamily>& family) {
    return !family->is_enabled();
  });
  return families;
}

std::set<std::string> DriverNames(const DeviceFamilies& families) {
  std::set<std::string> names;
  for (const std::unique_ptr<DeviceFamily>& family : families)
    names.insert(family->driver_name());
  return names;
}

}  // namespace drawbridge
