#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_KEPT_SETTINGS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_KEPT_SETTINGS_H_

#include "proto/device.pb.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

// What a link keeps in a pod of what it had at home: its addresses, unless
// `claim` has its own or DHCP; and its routes, rules and permanent neighbours,
// but for those that `claim` replaces. The result passes CheckNetSettings but
// for its limits of length.
v1::NetSettings KeptSettings(const v1::LinkSnapshot& at_home,
                             const v1::NetSettings& claim);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NETLINK_KEPT_SETTINGS_H_
