// A new family is added here, and to ServedFamilies if it needs the cluster.
// docs/development.md lists the other places.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_FAMILIES_FAMILIES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_FAMILIES_FAMILIES_H_

#include <set>
#include <string>

#include "proto/settings.pb.h"
#include "unprivileged-agent/devices/family.h"

namespace drawbridge {

// Every family, also those that are switched off. `sysroot` holds the "sys" and
// "proc" folders; empty means this machine.
DeviceFamilies AllFamilies(const v1::NodeConfig& config,
                           const std::string& sysroot = "");

// Those that `config` switches on.
DeviceFamilies EnabledFamilies(const v1::NodeConfig& config,
                               const std::string& sysroot = "");

std::set<std::string> DriverNames(const DeviceFamilies& families);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_FAMILIES_FAMILIES_H_
