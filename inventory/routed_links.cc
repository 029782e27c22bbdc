#include "inventory/routed_links.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/addresses.h"
#include "base/status.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"

namespace drawbridge {
namespace {

// A VPN overrides the default route with two halves of it.
constexpr int kLongestWidePrefix = 3;

bool AffectsRoutedLinks(absl::string_view route) {
  const auto header = FromBytes<rtmsg>(route);
  return header.rtm_dst_len <= kLongestWidePrefix ||
         (header.rtm_family == AF_INET &&
          Attributes::After<rtmsg>(route).Has(RTA_MULTIPATH));
}

}  // namespace

absl::Status IgnoreOtherRoutes(const NetlinkSocket& listener) {
  // AffectsRoutedLinks as a socket filter, which loads in network byte order.
  constexpr uint32_t kFindAttribute = SKF_AD_OFF + SKF_AD_NLATTR;
  auto program = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_H | BPF_ABS, offsetof(nlmsghdr, nlmsg_type)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, htons(RTM_NEWROUTE), 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, htons(RTM_DELROUTE), 0, 8),
      BPF_STMT(BPF_LD | BPF_B | BPF_ABS,
               NLMSG_LENGTH(offsetof(rtmsg, rtm_dst_len))),
      BPF_JUMP(BPF_JMP | BPF_JGT, kLongestWidePrefix, 0, 6),
      BPF_STMT(BPF_LD | BPF_B | BPF_ABS,
               NLMSG_LENGTH(offsetof(rtmsg, rtm_family))),
      BPF_JUMP(BPF_JMP | BPF_JEQ, AF_INET, 0, 5),
      BPF_STMT(BPF_LD | BPF_IMM, NLMSG_SPACE(sizeof(rtmsg))),
      BPF_STMT(BPF_LDX | BPF_IMM, RTA_MULTIPATH),
      BPF_STMT(BPF_LD | BPF_ABS, kFindAttribute),
      BPF_JUMP(BPF_JMP | BPF_JEQ, 0, 1, 0),
      BPF_STMT(BPF_RET, UINT32_MAX),  // Keep it.
      BPF_STMT(BPF_RET, 0),           // Drop it.
  });
  const sock_fprog filter{.len = program.size(), .filter = program.data()};
  return setsockopt(listener.fd(), SOL_SOCKET, SO_ATTACH_FILTER, &filter,
                    sizeof(filter)) == 0
             ? absl::OkStatus()
             : ErrnoStatus("filter the events of routes");
}

absl::StatusOr<RoutedLinks> ListRoutedLinks(NetlinkSocket* socket) {
  ASSIGN_OR_RETURN(
      const std::vector<std::string> routes,
      socket->Dump(RTM_GETROUTE, BytesOf(rtmsg{}), [](absl::string_view route) {
        return AffectsRoutedLinks(route);
      }));
  RoutedLinks result;
  std::map<int, std::map<uint32_t, std::vector<Attributes>>>
      defaults_by_family_and_metric;
  for (const std::string& route : routes) {
    const auto header = FromBytes<rtmsg>(route);
    const Attributes attributes = Attributes::After<rtmsg>(route);
    const std::set<int> links = LinksOfRoute(attributes);
    result.involved.insert(links.begin(), links.end());
    if (header.rtm_family == AF_INET && links.size() > 1)
      result.multipath.insert(links.begin(), links.end());
    if (header.rtm_dst_len != 0 || header.rtm_table != RT_TABLE_MAIN ||
        header.rtm_type != RTN_UNICAST)
      continue;
    defaults_by_family_and_metric[header.rtm_family]
                                 [attributes.U32(RTA_PRIORITY)]
                                     .push_back(attributes);
  }
  for (const auto& [family, by_metric] : defaults_by_family_and_metric) {
    for (const Attributes& best : by_metric.begin()->second) {
      result.uplinks.merge(LinksOfRoute(best));
      if (best.Has(RTA_PREFSRC))
        result.uplink_sources.push_back(
            {.family = family, .bytes = std::string(best.Bytes(RTA_PREFSRC))});
    }
  }
  return result;
}

absl::StatusOr<std::set<int>> LinksToTheOutside(NetlinkSocket* socket) {
  std::set<int> links;
  // This only consults the tables and their rules; nothing is sent.
  for (const char* outside : {"64.0.0.0", "160.0.0.0", "2400::"}) {
    const IpPrefix address = ParseIpAddress(outside).value();
    const rtmsg header{.rtm_family = static_cast<uint8_t>(address.family),
                       .rtm_dst_len = static_cast<uint8_t>(address.length)};
    const absl::StatusOr<std::string> route =
        socket->Get(NetlinkRequest(RTM_GETROUTE, 0, BytesOf(header))
                        .Put(RTA_DST, address.bytes));
    if (absl::IsResourceExhausted(route.status())) return route.status();
    if (route.ok()) links.merge(LinksOfRoute(Attributes::After<rtmsg>(*route)));
  }
  return links;
}

}  // namespace drawbridge
