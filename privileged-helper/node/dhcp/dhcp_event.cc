#include "privileged-helper/node/dhcp/dhcp_event.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/addresses.h"
#include "base/command_line.h"
#include "base/text.h"
#include "privileged-helper/node/network/link_setup.h"
#include "proto/net_settings.pb.h"
#include "rules/net_settings.h"
#include "rules/problems.h"

namespace drawbridge {

std::string DhcpEventLine(const std::string& name) {
  // A server may omit any of these options, and can send several routers.
  auto first_of = [](const char* variable, const char* otherwise) {
    const std::string value = Environment(variable);
    return value.empty() ? otherwise : value.substr(0, value.find(' '));
  };
  std::string routes = Environment("staticroutes");
  if (routes.empty() && !Environment("router").empty())
    routes = "0.0.0.0/0 " + first_of("router", "");
  return Printable(absl::StrCat(name, " ", Environment("ip"), "/",
                                first_of("mask", "32"), " ",
                                Environment("lease"), " ",
                                first_of("broadcast", "-"), " ", routes)) +
         "\n";
}

std::optional<DhcpLease> ParseDhcpEvent(absl::string_view line) {
  const std::vector<std::string> words =
      absl::StrSplit(line, ' ', absl::SkipEmpty());
  if (words.size() < 4 || (words[0] != "bound" && words[0] != "renew"))
    return std::nullopt;
  DhcpLease lease;
  LinkAddress& address = lease.address;
  address.local = ParseIpPrefix(words[1]).value_or(IpPrefix());
  if (address.local.family != AF_INET ||
      !absl::SimpleAtoi(words[2], &address.seconds) || address.seconds == 0)
    return std::nullopt;
  // Besides the subnet's last address, only these two are in use as a broadcast
  // address. Any other could be a Service's.
  if (const std::optional<IpPrefix> broadcast = ParseIpAddress(words[3]);
      broadcast && (broadcast->bytes == address.local.Network().bytes ||
                    broadcast->Address() == "255.255.255.255"))
    address.broadcast = broadcast->bytes;
  for (size_t i = 4; i + 1 < words.size(); i += 2) {
    v1::NetSettings::Route* route = lease.routing.add_routes();
    route->set_destination(words[i]);
    if (words[i + 1] == "0.0.0.0") {
      route->set_scope(RT_SCOPE_LINK);
    } else {
      route->set_gateway(words[i + 1]);
    }
  }
  Problems problems;
  CheckNetSettings(lease.routing, "", &problems);
  if (!problems.empty()) lease.routing.Clear();
  return lease;
}

}  // namespace drawbridge
