#ifndef DRAWBRIDGE_BASE_NET_CONFIG_H_
#define DRAWBRIDGE_BASE_NET_CONFIG_H_

#include <string>

#include "base/problems.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// Checks the "net" section of the node configuration, which is at `path`.
void CheckNetConfig(const v1::NetConfig& net, const std::string& path,
                    Problems* problems);

// Whether the section's `include` is empty, or matches.
bool IsIncluded(const v1::NetConfig& net, const v1::Device& device);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_NET_CONFIG_H_
