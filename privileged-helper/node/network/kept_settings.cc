#include "privileged-helper/node/network/kept_settings.h"

#include <linux/fib_rules.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "base/addresses.h"
#include "base/hardware_address.h"
#include "inventory/netlink/message.h"
#include "privileged-helper/node/network/link_setup.h"
#include "proto/device.pb.h"
#include "proto/net_settings.pb.h"
#include "rules/net_settings.h"

namespace drawbridge {
namespace {

bool IsIp(int family) { return family == AF_INET || family == AF_INET6; }

// The kernel leaves out an address that is all zeros.
IpPrefix PrefixOf(int family, absl::string_view bytes, int length = 0) {
  std::string padded(bytes);
  padded.resize(family == AF_INET ? 4 : 16);
  return {family, padded, std::min(length, family == AF_INET ? 32 : 128)};
}

void KeepRoute(const std::string& payload, int index,
               const v1::NetSettings& claim,
               const std::vector<LinkAddress>& addresses,
               v1::NetSettings* kept) {
  const auto header = FromBytes<rtmsg>(payload);
  const Attributes old = Attributes::After<rtmsg>(payload);
  const uint32_t table = old.U32(RTA_TABLE);
  // The kernel makes an address's own routes again.
  if (!IsIp(header.rtm_family) || header.rtm_type != RTN_UNICAST ||
      old.S32(RTA_OIF) != index || old.Has(RTA_VIA) ||
      table == RT_TABLE_LOCAL ||
      (header.rtm_protocol == RTPROT_KERNEL && table == RT_TABLE_MAIN))
    return;
  const std::string destination =
      PrefixOf(header.rtm_family, old.Bytes(RTA_DST), header.rtm_dst_len)
          .ToString();
  if (std::ranges::any_of(
          claim.routes(), [&](const v1::NetSettings::Route& own) {
            return ParseIpPrefix(own.destination())->Network().ToString() ==
                       destination &&
                   (own.table() == table ||
                    (own.table() == 0 && table == RT_TABLE_MAIN));
          }))
    return;

  v1::NetSettings::Route* route = kept->add_routes();
  route->set_destination(destination);
  route->set_table(table);
  route->set_metric(old.U32(RTA_PRIORITY));
  route->set_on_link((header.rtm_flags & RTNH_F_ONLINK) != 0);
  route->set_scope(old.Has(RTA_GATEWAY) ? RT_SCOPE_UNIVERSE : RT_SCOPE_LINK);
  if (old.Has(RTA_GATEWAY))
    route->set_gateway(
        PrefixOf(header.rtm_family, old.Bytes(RTA_GATEWAY)).Address());
  // The kernel refuses a source that the pod does not have.
  for (const LinkAddress& address : addresses) {
    if (address.local.bytes == old.Bytes(RTA_PREFSRC))
      route->set_source(address.local.Address());
  }
}

void KeepRule(const std::string& payload, v1::NetSettings* kept) {
  const auto header = FromBytes<fib_rule_hdr>(payload);
  const Attributes old = Attributes::After<fib_rule_hdr>(payload);
  // Without its other conditions, a rule would catch more than it did.
  const bool is_plain = header.tos == 0 &&
                        (header.flags & FIB_RULE_INVERT) == 0 &&
                        std::ranges::all_of(old.all(), [&](const auto& entry) {
                          return std::set<int>{FRA_SRC, FRA_DST, FRA_PRIORITY,
                                               FRA_TABLE, FRA_PROTOCOL}
                                     .contains(entry.first) ||
                                 (entry.first == FRA_SUPPRESS_PREFIXLEN &&
                                  old.S32(entry.first) == -1);
                        });
  if (!IsIp(header.family) || !is_plain) return;
  v1::NetSettings::Rule* rule = kept->add_rules();
  rule->set_priority(old.U32(FRA_PRIORITY));
  rule->set_table(old.U32(FRA_TABLE));
  rule->set_source(
      PrefixOf(header.family, old.Bytes(FRA_SRC), header.src_len).ToString());
  rule->set_destination(
      PrefixOf(header.family, old.Bytes(FRA_DST), header.dst_len).ToString());
}

void KeepNeighbour(const std::string& payload, v1::NetSettings* kept) {
  const int family = FromBytes<ndmsg>(payload).ndm_family;
  const Attributes old = Attributes::After<ndmsg>(payload);
  const std::string hardware_address =
      FormatHardwareAddress(old.Bytes(NDA_LLADDR));
  if (!IsIp(family) ||
      (FromBytes<ndmsg>(payload).ndm_state & NUD_PERMANENT) == 0 ||
      !ParseHardwareAddress(hardware_address))
    return;
  v1::NetSettings::Neighbor* neighbor = kept->add_neighbors();
  neighbor->set_destination(PrefixOf(family, old.Bytes(NDA_DST)).Address());
  neighbor->set_hardware_addr(hardware_address);
}

}  // namespace

std::vector<LinkAddress> KeptAddresses(const v1::LinkSnapshot& at_home,
                                       const v1::NetSettings& claim) {
  std::vector<LinkAddress> kept;
  if (ChoosesAddresses(claim)) return kept;
  const bool has_ipv6 =
      !claim.interface().has_mtu() || claim.interface().mtu() >= kMinIpv6Mtu;
  for (const std::string& payload : at_home.addresses()) {
    const auto header = FromBytes<ifaddrmsg>(payload);
    const Attributes old = Attributes::After<ifaddrmsg>(payload);
    if (!IsIp(header.ifa_family) || header.ifa_scope != RT_SCOPE_UNIVERSE ||
        (header.ifa_family == AF_INET6 &&
         (!has_ipv6 || (header.ifa_flags & IFA_F_TEMPORARY) != 0)))
      continue;
    const absl::string_view remote = old.Bytes(IFA_ADDRESS);
    const absl::string_view local =
        old.Has(IFA_LOCAL) ? old.Bytes(IFA_LOCAL) : remote;
    kept.push_back(
        {.local = PrefixOf(header.ifa_family, local, header.ifa_prefixlen),
         .peer = std::string(remote == local ? "" : remote),
         .broadcast = std::string(old.Bytes(IFA_BROADCAST)),
         .metric = old.U32(IFA_RT_PRIORITY)});
  }
  return kept;
}

v1::NetSettings KeptRouting(const v1::LinkSnapshot& at_home,
                            const v1::NetSettings& claim,
                            const std::vector<LinkAddress>& addresses) {
  v1::NetSettings kept;
  for (const std::string& route : at_home.routes())
    KeepRoute(route, FromBytes<ifinfomsg>(at_home.link()).ifi_index, claim,
              addresses, &kept);
  for (const std::string& neighbour : at_home.neighbours())
    KeepNeighbour(neighbour, &kept);
  if (claim.interface().has_vrf()) {
    *kept.mutable_interface()->mutable_vrf() = claim.interface().vrf();
  } else {
    for (const std::string& rule : at_home.rules()) KeepRule(rule, &kept);
  }
  return kept;
}

}  // namespace drawbridge
