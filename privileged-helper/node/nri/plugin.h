#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NRI_PLUGIN_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NRI_PLUGIN_H_

#include <stop_token>
#include <string>

#include "privileged-helper/node/nri/session.h"

namespace drawbridge {

// Acts as the NRI plugin of the runtime at `socket_path` until stopped,
// connecting again whenever the runtime goes away.
void RunNriPlugin(const std::string& socket_path, RuntimeEvents* events,
                  const std::stop_token& stop);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NRI_PLUGIN_H_
