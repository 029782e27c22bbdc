#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_KEPT_SETTINGS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_KEPT_SETTINGS_H_

#include <vector>

#include "privileged-helper/node/network/link_setup.h"
#include "proto/device.pb.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

// What a link keeps in a pod of what it had at home.

// Its global addresses, unless `claim` says where they come from. An MTU that
// is too small for IPv6 leaves those out.
std::vector<LinkAddress> KeptAddresses(const v1::LinkSnapshot& at_home,
                                       const v1::NetSettings& claim);

// Its routes, rules and permanent neighbours, but for those that `claim`
// replaces. `addresses` are all that the link gets. The result passes
// CheckNetSettings but for its limits of length.
v1::NetSettings KeptRouting(const v1::LinkSnapshot& at_home,
                            const v1::NetSettings& claim,
                            const std::vector<LinkAddress>& addresses);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_KEPT_SETTINGS_H_
