#include "privileged-helper/restore/sysctl_cache.h"

#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/link_sysctls.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

constexpr size_t kMaxEntries = 32;

// The IPv6 settings that IFLA_INET6_CONF holds, each between spaces. The kernel
// has added some without it, so a name that is not here is always read.
constexpr absl::string_view kInIpv6Array =
    " accept_dad accept_ra accept_ra_defrtr accept_ra_from_local "
    "accept_ra_min_hop_limit accept_ra_min_lft accept_ra_mtu accept_ra_pinfo "
    "accept_ra_rt_info_max_plen accept_ra_rt_info_min_plen accept_ra_rtr_pref "
    "accept_redirects accept_source_route accept_untracked_na addr_gen_mode "
    "autoconf dad_transmits disable_ipv6 disable_policy "
    "drop_unicast_in_l2_multicast drop_unsolicited_na enhanced_dad "
    "force_mld_version force_tllao forwarding hop_limit "
    "ignore_routes_with_linkdown ioam6_enabled ioam6_id ioam6_id_wide "
    "keep_addr_on_down max_addresses max_desync_factor "
    "mldv1_unsolicited_report_interval mldv2_unsolicited_report_interval mtu "
    "ndisc_evict_nocarrier ndisc_notify ndisc_tclass optimistic_dad proxy_ndp "
    "ra_defrtr_metric regen_max_retry router_probe_interval "
    "router_solicitation_delay router_solicitation_interval "
    "router_solicitation_max_interval router_solicitations rpl_seg_enabled "
    "seg6_enabled suppress_frag_ndisc temp_prefered_lft temp_valid_lft "
    "use_oif_addrs_only use_optimistic use_tempaddr ";

// IFLA_INET_CONF is the kernel's own storage, so it holds every IPv4 setting.
bool IsOutsideTheArrays(absl::string_view setting) {
  if (absl::ConsumePrefix(&setting, "ipv6/"))
    return !absl::StrContains(kInIpv6Array, absl::StrCat(" ", setting, " "));
  return !absl::StartsWith(setting, "ipv4/") ||
         absl::StartsWith(setting, "ipv4/neigh/");
}

std::string ArraysOf(const std::string& link) {
  const Attributes families =
      Attributes::After<ifinfomsg>(link).Nested(IFLA_AF_SPEC);
  return absl::StrCat(families.Nested(AF_INET).Bytes(IFLA_INET_CONF), "/",
                      families.Nested(AF_INET6).Bytes(IFLA_INET6_CONF));
}

}  // namespace

absl::StatusOr<LinkSysctls> SysctlCache::Read(NetlinkSocket* socket,
                                              const std::string& link) {
  const std::string arrays = ArraysOf(link);
  const v1::Link parsed = ParseLink(link);
  LinkSysctls settings;
  if (absl::MutexLock lock(&mutex_); by_arrays_.contains(arrays))
    settings = by_arrays_.at(arrays);
  const bool is_cached = !settings.empty();
  if (!is_cached) {
    for (const char* group : {"ipv4/", "ipv6/", "ipv4/neigh/", "ipv6/neigh/"})
      RETURN_IF_ERROR(ListSysctls(root_, parsed.name(), group, &settings));
  }
  // This group comes and goes with its kernel module.
  RETURN_IF_ERROR(ListSysctls(root_, parsed.name(), "mpls/", &settings));
  RETURN_IF_ERROR(
      ReadSysctls(root_, parsed.name(), IsOutsideTheArrays, &settings));
  if (is_cached) return settings;

  // A change during the reading must not be kept for other links.
  ASSIGN_OR_RETURN(const std::string after,
                   GetLinkPayload(socket, parsed.index()));
  absl::MutexLock lock(&mutex_);
  if (by_arrays_.size() >= kMaxEntries) by_arrays_.clear();
  if (ArraysOf(after) == arrays && ParseLink(after).name() == parsed.name()) {
    std::erase_if(by_arrays_[arrays] = settings, [](const auto& setting) {
      return absl::StartsWith(setting.first, "mpls/");
    });
  }
  return settings;
}

}  // namespace drawbridge
