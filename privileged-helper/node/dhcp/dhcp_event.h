// What the DHCP client tells the helper. The client runs a program at each
// event, with the lease in its environment. That program is the helper's own,
// which only prints one line.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_DHCP_DHCP_EVENT_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_DHCP_DHCP_EVENT_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "privileged-helper/node/network/link_setup.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

// Set in the client's environment, and so in that of its event program.
inline constexpr char kDhcpEventVariable[] = "DRAWBRIDGE_DHCP_EVENT";

// The line for the event `name`, from this process's environment.
std::string DhcpEventLine(const std::string& name);

struct DhcpLease {
  LinkAddress address;
  // Holds the classless static routes, or without those the router's default
  // route. It passes CheckNetSettings.
  v1::NetSettings routing;
};

// The DHCP lease in the line, or nullopt. The client has read what the network
// sent, so the line is not trusted.
std::optional<DhcpLease> ParseDhcpEvent(absl::string_view line);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_DHCP_DHCP_EVENT_H_
