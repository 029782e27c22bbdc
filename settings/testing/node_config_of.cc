#include "settings/testing/node_config_of.h"

#include <string>

#include "proto/settings.pb.h"
#include "settings/node_config.h"

namespace drawbridge {

v1::NodeConfig NodeConfigOf(const std::string& text) {
  return ParseNodeConfig(text, "", "node").value();
}

}  // namespace drawbridge
