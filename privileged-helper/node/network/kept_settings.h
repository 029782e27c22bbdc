#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_KEPT_SETTINGS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_KEPT_SETTINGS_H_

#include <vector>

#include "privileged-helper/node/network/link_setup.h"
#include "proto/device.pb.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

// What a link keeps in a pod of what it had at home.

// The link's global addresses, unless `claim` says where addresses come from.
// With an MTU too small for IPv6, the IPv6 addresses are left out.
std::vector<LinkAddress> KeptAddresses(const v1::LinkSnapshot& at_home,
                                       const v1::NetSettings& claim);

// The link's routes, rules and permanent neighbours, except those that `claim`
// replaces. `addresses` are all that the link gets. The result passes
// CheckNetSettings except for its limits of length.
v1::NetSettings KeptRouting(const v1::LinkSnapshot& at_home,
                            const v1::NetSettings& claim,
                            const std::vector<LinkAddress>& addresses);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_KEPT_SETTINGS_H_
