#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_FAMILIES_FAMILIES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_FAMILIES_FAMILIES_H_

#include <memory>
#include <vector>

#include "base/sysfs.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/devices/family.h"

namespace drawbridge {

// The families that `config` switches on. A new family is added here.
std::vector<std::unique_ptr<DeviceFamily>> MakeFamilies(
    const v1::NodeConfig& config, const Sysfs& sysfs);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_FAMILIES_FAMILIES_H_
