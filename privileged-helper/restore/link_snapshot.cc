#include "privileged-helper/netlink/link_snapshot.h"

#include <fcntl.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "privileged-helper/netlink/ebpf_programs.h"
#include "privileged-helper/netlink/ethtool.h"
#include "privileged-helper/netlink/link_changes.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/message.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

// In the order of restoring.
constexpr auto kLinkAttributes = std::to_array<int>(
    {IFLA_IFNAME, IFLA_ADDRESS, IFLA_BROADCAST, IFLA_MTU, IFLA_IFALIAS,
     IFLA_TXQLEN, IFLA_GROUP, IFLA_LINKMODE, IFLA_GSO_MAX_SIZE,
     IFLA_GSO_MAX_SEGS, IFLA_GRO_MAX_SIZE, kGsoIpv4MaxSize, kGroIpv4MaxSize});
constexpr uint32_t kLinkFlags = IFF_UP | IFF_NOARP | IFF_PROMISC |
                                IFF_ALLMULTI | IFF_MULTICAST | IFF_DYNAMIC;
constexpr uint32_t kForever = 0xffffffff;

// `setting` is such as "ipv4/rp_filter".
std::string SysctlPath(const std::string& root, const std::string& link,
                       absl::string_view setting) {
  return absl::StrCat(
      root, "/",
      absl::StrReplaceAll(setting, {{"/", absl::StrCat("/conf/", link, "/")}}));
}

absl::Status RestoreAttributes(NetlinkSocket* socket, int index,
                               const Attributes& wanted) {
  absl::Status status;
  ASSIGN_OR_RETURN(std::string payload,
                   socket->Get(LinkRequest(RTM_GETLINK, index)));
  for (int type : kLinkAttributes) {
    if (Attributes::After<ifinfomsg>(payload).Bytes(type) == wanted.Bytes(type))
      continue;
    // Some of these can be changed only while the link is down.
    status.Update(socket->Change(LinkRequest(RTM_SETLINK, index, 0, IFF_UP)));
    status.Update(WithContext(
        socket->Change(
            LinkRequest(RTM_SETLINK, index).Put(type, wanted.Bytes(type))),
        type == IFLA_IFNAME ? "restore the name"
                            : absl::StrCat("restore attribute ", type)));
    // A general size also sets IPv4's.
    ASSIGN_OR_RETURN(payload, socket->Get(LinkRequest(RTM_GETLINK, index)));
  }
  return status;
}

// With `skip_probe`, an IPv6 address is usable at once, as it was before.
absl::Status RestoreAddress(NetlinkSocket* socket, int index,
                            const std::string& payload, uint32_t seconds_away,
                            bool skip_probe) {
  auto header = FromBytes<ifaddrmsg>(payload);
  const Attributes attributes = Attributes::After<ifaddrmsg>(payload);
  auto lifetimes = FromBytes<ifa_cacheinfo>(attributes.Bytes(IFA_CACHEINFO));
  for (uint32_t* left : {&lifetimes.ifa_prefered, &lifetimes.ifa_valid}) {
    if (*left != kForever) *left -= std::min(*left, seconds_away);
  }
  const bool is_v6 = header.ifa_family == AF_INET6;
  if (lifetimes.ifa_valid == 0 ||
      (is_v6 && (header.ifa_flags & IFA_F_TEMPORARY) != 0))
    return absl::OkStatus();

  header.ifa_index = index;
  NetlinkRequest request(RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE,
                         BytesOf(header));
  for (const auto& [type, bytes] : attributes.all()) {
    if (type != IFA_CACHEINFO && type != IFA_FLAGS) request.Put(type, bytes);
  }
  request.Put(IFA_CACHEINFO, BytesOf(lifetimes))
      .PutU32(IFA_FLAGS, attributes.U32(IFA_FLAGS) |
                             (is_v6 && skip_probe ? IFA_F_NODAD : 0));
  return WithContext(socket->Change(request), "restore an address");
}

absl::StatusOr<std::vector<std::string>> AddressesOf(NetlinkSocket* socket,
                                                     int index) {
  return socket->Dump(
      RTM_GETADDR, BytesOf(ifaddrmsg{}), [&](absl::string_view payload) {
        return std::cmp_equal(FromBytes<ifaddrmsg>(payload).ifa_index, index);
      });
}

// A link that comes up gets a link-local address from the kernel, which need
// not be the one that it had.
absl::Status RemoveNewLinkLocal(NetlinkSocket* socket, int index,
                                const v1::LinkSnapshot& snapshot) {
  auto link_local = [](const std::string& payload) {
    const auto header = FromBytes<ifaddrmsg>(payload);
    return header.ifa_family == AF_INET6 && header.ifa_scope == RT_SCOPE_LINK
               ? Attributes::After<ifaddrmsg>(payload).Bytes(IFA_ADDRESS)
               : "";
  };
  std::set<absl::string_view> had = {""};
  for (const std::string& payload : snapshot.addresses())
    had.insert(link_local(payload));
  if (had.size() == 1) return absl::OkStatus();
  // Makes the kernel act on the carrier.
  RETURN_IF_ERROR(GetLink(socket, index).status());
  ASSIGN_OR_RETURN(const std::vector<std::string> addresses,
                   AddressesOf(socket, index));
  for (const std::string& payload : addresses) {
    if (!had.contains(link_local(payload)))
      RETURN_IF_ERROR(socket->Change(NetlinkRequest(RTM_DELADDR, 0, payload)));
  }
  return absl::OkStatus();
}

absl::Status SnapshotRules(NetlinkSocket* socket, v1::LinkSnapshot* snapshot) {
  std::set<uint32_t> tables;
  for (const std::string& route : snapshot->routes())
    tables.insert(Attributes::After<rtmsg>(route).U32(RTA_TABLE));
  for (const uint32_t own : {RT_TABLE_DEFAULT, RT_TABLE_MAIN, RT_TABLE_LOCAL})
    tables.erase(own);
  if (tables.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const std::vector<std::string> rules,
      socket->Dump(RTM_GETRULE, BytesOf(fib_rule_hdr{}),
                   [&](absl::string_view rule) {
                     return tables.contains(
                         Attributes::After<fib_rule_hdr>(rule).U32(FRA_TABLE));
                   }));
  snapshot->mutable_rules()->Assign(rules.begin(), rules.end());
  return absl::OkStatus();
}

// A link has a hundred, and a pod waits for them, so each takes three calls.
absl::Status SnapshotSysctls(const std::string& root, const std::string& link,
                             v1::LinkSnapshot* snapshot) {
  for (const std::string family : {"ipv4/", "ipv6/"}) {
    const std::string path = SysctlPath(root, link, family);
    const absl::StatusOr<UniqueFd> folder = OpenFile(path, O_PATH);
    RETURN_IF_ERROR(PassingFailure(folder.status()));
    if (!folder.ok()) continue;
    for (const std::string& name : ListDirectory(path)) {
      const UniqueFd file(
          openat(folder->get(), name.c_str(), O_RDONLY | O_CLOEXEC));
      std::array<char, 128> value;
      const ssize_t size = read(file.get(), value.data(), value.size());
      (*snapshot->mutable_sysctls())[family + name] =
          std::string(absl::StripAsciiWhitespace(
              absl::string_view(value.data(), std::max<ssize_t>(size, 0))));
    }
  }
  return absl::OkStatus();
}

NewRoute RouteToRestore(const std::string& payload, int old_index, int index) {
  auto header = FromBytes<rtmsg>(payload);
  // The others report state, and are refused.
  header.rtm_flags &= RTNH_F_ONLINK;
  NetlinkRequest request(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_APPEND,
                         BytesOf(header));
  const Attributes attributes = Attributes::After<rtmsg>(payload);
  for (const auto& [type, bytes] : attributes.all()) {
    if (type == RTA_OIF && FromBytes<int>(bytes) == old_index) {
      request.PutU32(RTA_OIF, index);
    } else if (type == RTA_MULTIPATH) {
      std::string hops;
      for (absl::string_view hop : SplitHops(bytes)) {
        auto start = FromBytes<rtnexthop>(hop);
        // IPv4 lost the whole route, but IPv6 only this link's hops.
        if (start.rtnh_ifindex != old_index && header.rtm_family == AF_INET6)
          continue;
        if (start.rtnh_ifindex == old_index) start.rtnh_ifindex = index;
        start.rtnh_flags &= RTNH_F_ONLINK;
        absl::StrAppend(&hops, BytesOf(start), hop.substr(sizeof(start)));
      }
      request.Put(RTA_MULTIPATH, hops);
    } else if (type == RTA_CACHEINFO) {
      const int ticks = FromBytes<rta_cacheinfo>(bytes).rta_expires;
      if (ticks > 0) request.PutU32(RTA_EXPIRES, ticks / sysconf(_SC_CLK_TCK));
    } else if (type != RTA_NH_ID) {  // Next-hop objects died with the move.
      request.Put(type, bytes);
    }
  }
  return {"a route of the link", std::move(request)};
}

absl::Status RestoreNeighbour(NetlinkSocket* socket, int index,
                              const std::string& payload) {
  auto header = FromBytes<ndmsg>(payload);
  header.ndm_ifindex = index;
  const Attributes attributes = Attributes::After<ndmsg>(payload);
  NetlinkRequest request(RTM_NEWNEIGH, NLM_F_CREATE | NLM_F_REPLACE,
                         BytesOf(header));
  request.Put(NDA_DST, attributes.Bytes(NDA_DST))
      .Put(NDA_LLADDR, attributes.Bytes(NDA_LLADDR));
  return WithContext(socket->Change(request), "restore a neighbour");
}

}  // namespace

absl::StatusOr<v1::LinkSnapshot> TakeSnapshot(NetlinkSocket* socket, int index,
                                              const std::string& sysctls) {
  v1::LinkSnapshot snapshot;
  snapshot.set_taken_at(absl::ToUnixSeconds(absl::Now()));
  ASSIGN_OR_RETURN(*snapshot.mutable_link(),
                   socket->Get(LinkRequest(RTM_GETLINK, index)));

  ASSIGN_OR_RETURN(std::vector<std::string> addresses,
                   AddressesOf(socket, index));
  // The kernel lists IPv4 addresses oldest first, and IPv6 newest first.
  auto v6 =
      std::ranges::stable_partition(addresses, [](const std::string& payload) {
        return FromBytes<ifaddrmsg>(payload).ifa_family == AF_INET;
      });
  std::ranges::reverse(v6);
  snapshot.mutable_addresses()->Assign(addresses.begin(), addresses.end());
  std::set<absl::string_view> v4_sources;
  for (const std::string& payload : addresses)
    v4_sources.insert(Attributes::After<ifaddrmsg>(payload).Bytes(IFA_LOCAL));

  auto goes_with_the_link = [&](absl::string_view payload) {
    const auto route = FromBytes<rtmsg>(payload);
    // The kernel makes these again by itself.
    if ((route.rtm_protocol == RTPROT_KERNEL &&
         route.rtm_table == RT_TABLE_LOCAL) ||
        route.rtm_protocol == RTPROT_RA ||
        (route.rtm_flags & RTM_F_CLONED) != 0)
      return false;
    const Attributes attributes = Attributes::After<rtmsg>(payload);
    return LinksOfRoute(attributes).contains(index) ||
           (attributes.Has(RTA_PREFSRC) &&
            v4_sources.contains(attributes.Bytes(RTA_PREFSRC)));
  };
  ASSIGN_OR_RETURN(
      std::vector<std::string> routes,
      socket->Dump(RTM_GETROUTE, BytesOf(rtmsg{}), goes_with_the_link));
  snapshot.mutable_routes()->Assign(routes.begin(), routes.end());

  auto is_own_permanent = [&](absl::string_view payload) {
    const auto neighbour = FromBytes<ndmsg>(payload);
    return neighbour.ndm_ifindex == index &&
           (neighbour.ndm_state & NUD_PERMANENT) != 0;
  };
  ASSIGN_OR_RETURN(
      std::vector<std::string> neighbours,
      socket->Dump(RTM_GETNEIGH, BytesOf(ndmsg{}), is_own_permanent));
  snapshot.mutable_neighbours()->Assign(neighbours.begin(), neighbours.end());

  const std::string name =
      Attributes::After<ifinfomsg>(snapshot.link()).Text(IFLA_IFNAME);
  RETURN_IF_ERROR(SnapshotSysctls(sysctls, name, &snapshot));
  RETURN_IF_ERROR(SnapshotRules(socket, &snapshot));
  *snapshot.mutable_ethtool() = TakeEthtoolSnapshot(*socket, name);
  RETURN_IF_ERROR(SnapshotPrograms(socket, index, &snapshot));
  return snapshot;
}

absl::Status RestoreSnapshot(NetlinkSocket* socket, int index,
                             const v1::LinkSnapshot& snapshot,
                             const std::string& sysctls) {
  const auto before = FromBytes<ifinfomsg>(snapshot.link());
  const Attributes attributes = Attributes::After<ifinfomsg>(snapshot.link());
  const std::string name = attributes.Text(IFLA_IFNAME);
  absl::Status status = RestoreAttributes(socket, index, attributes);
  ASSIGN_OR_RETURN(v1::Link link, GetLink(socket, index));
  if (link.name() != name) return status;
  status.Update(RestorePrograms(socket, index, snapshot));

  for (const auto& [setting, value] : snapshot.sysctls()) {
    const std::string path = SysctlPath(sysctls, name, setting);
    if (!value.empty() && ReadValue(path) != value)
      status.Update(WriteValue(path, value));
  }

  // Last, since a program or forwarding can switch a feature off.
  status.Update(RestoreEthtool(*socket, name, snapshot.ethtool()));
  const auto seconds_away = static_cast<uint32_t>(std::max<int64_t>(
      0, absl::ToUnixSeconds(absl::Now()) - snapshot.taken_at()));
  auto restore_addresses = [&](bool link_scope_only, bool skip_probe) {
    for (const std::string& payload : snapshot.addresses()) {
      if (link_scope_only &&
          FromBytes<ifaddrmsg>(payload).ifa_scope != RT_SCOPE_LINK)
        continue;
      status.Update(
          RestoreAddress(socket, index, payload, seconds_away, skip_probe));
    }
  };
  // Before the link is up, or the kernel makes its own and probes it.
  restore_addresses(/*link_scope_only=*/true, /*skip_probe=*/true);
  status.Update(socket->Change(
      LinkRequest(RTM_SETLINK, index, before.ifi_flags, kLinkFlags)));
  restore_addresses(/*link_scope_only=*/false, /*skip_probe=*/true);

  std::vector<NewRoute> routes;
  for (const std::string& payload : snapshot.routes())
    routes.push_back(RouteToRestore(payload, before.ifi_index, index));
  status.Update(AddRoutes(socket, std::move(routes)));
  for (const std::string& payload : snapshot.neighbours())
    status.Update(RestoreNeighbour(socket, index, payload));
  status.Update(RemoveNewLinkLocal(socket, index, snapshot));
  // Takes the "nodad" mark off again.
  restore_addresses(/*link_scope_only=*/false, /*skip_probe=*/false);
  return status;
}

}  // namespace drawbridge
