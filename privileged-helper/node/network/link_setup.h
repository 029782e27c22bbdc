// Sets up a link that has just arrived in a pod. All settings must have passed
// CheckNetSettings.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_LINK_SETUP_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_LINK_SETUP_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "base/addresses.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

struct PodLink {
  const NetNamespace* pod;
  // Opened in it.
  NetlinkSocket* socket;
  int index;
  std::string name;
  // Where /proc/sys/net is mounted.
  std::string sysctls;
};

// An address as the kernel keeps it.
struct LinkAddress {
  IpPrefix local;
  // As bytes. Without either, an IPv4 address gets its subnet's broadcast
  // address.
  std::string peer;
  std::string broadcast;
  // Of the route to its subnet, unless it is to have none.
  uint32_t metric = 0;
  bool has_subnet_route = true;
  // The kernel probes for an IPv6 address with this, for a second or two in
  // which it cannot be used.
  bool is_probed = false;
  // The kernel takes it away after this, unless that is 0 or it is added again.
  uint32_t seconds = 0;
  // After this, it is no longer chosen as a source. By default, it always is.
  std::optional<uint32_t> preferred_seconds;
};

// Whether the link takes whatever DHCP or a router announces: its claim lets
// it be the pod's way out, or has given it a table apart from the pod's own.
inline bool TrustsWire(const v1::NetSettings::Interface& interface) {
  return interface.accept_default_route() || interface.has_vrf();
}

// All of `settings` but its name, addresses and routing. The link is left up.
// `needs_ipv6` overrules a pod that has it switched off.
absl::Status SetUpLink(const PodLink& link, const v1::NetSettings& settings,
                       bool needs_ipv6);

// AlreadyExists if another ipvlan link of the same parent has it.
absl::Status AddAddress(NetlinkSocket* socket, int index,
                        const LinkAddress& address);
absl::Status RemoveAddress(NetlinkSocket* socket, int index,
                           const IpPrefix& address);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_LINK_SETUP_H_
