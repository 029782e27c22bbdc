#ifndef DRAWBRIDGE_SETTINGS_TESTING_NODE_CONFIG_OF_H_
#define DRAWBRIDGE_SETTINGS_TESTING_NODE_CONFIG_OF_H_

#include <string>

#include "proto/settings.pb.h"
namespace drawbridge {

// The settings of the node "node", from a sound configuration. For tests of
// code that may not depend on YAML itself.
v1::NodeConfig NodeConfigOf(const std::string& text);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_SETTINGS_TESTING_NODE_CONFIG_OF_H_
