#include "privileged-helper/dhcp/dhcp_event.h"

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
#include "base/net_settings.h"
#include "base/problems.h"
#include "base/text.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

std::string DhcpEventLine(const std::string& name) {
  // A server need not send a mask.
  const std::string mask = Environment("mask");
  return Printable(absl::StrCat(
             name, " ", Environment("ip"), "/", mask.empty() ? "32" : mask, " ",
             Environment("lease"), " ", Environment("staticroutes"))) +
         "\n";
}

std::optional<DhcpLease> ParseDhcpEvent(absl::string_view line) {
  const std::vector<std::string> words =
      absl::StrSplit(line, ' ', absl::SkipEmpty());
  if (words.size() < 3 || (words[0] != "bound" && words[0] != "renew"))
    return std::nullopt;
  DhcpLease lease{.address = ParseIpPrefix(words[1]).value_or(IpPrefix())};
  if (lease.address.family != AF_INET ||
      !absl::SimpleAtoi(words[2], &lease.seconds) || lease.seconds == 0)
    return std::nullopt;
  for (size_t i = 3; i + 1 < words.size(); i += 2) {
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
