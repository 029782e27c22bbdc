#ifndef DRAWBRIDGE_SETTINGS_NET_CONFIG_H_
#define DRAWBRIDGE_SETTINGS_NET_CONFIG_H_

#include <string>

#include "proto/settings.pb.h"
#include "rules/problems.h"

namespace drawbridge {

// Checks the "net" section of the node configuration, which is at `path`.
void CheckNetConfig(const v1::NetConfig& net, const std::string& path,
                    Problems* problems);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_SETTINGS_NET_CONFIG_H_
