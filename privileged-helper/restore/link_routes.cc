#include "privileged-helper/restore/link_routes.h"

#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"
#include "privileged-helper/restore/link_nexthops.h"
#include "privileged-helper/restore/route_messages.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

using Routes = google::protobuf::RepeatedPtrField<std::string>;

// What a route can need of a link.
class LinkParts {
 public:
  LinkParts(int index, const v1::LinkSnapshot& snapshot)
      : index_(index), nexthops_(NexthopIds(snapshot)) {
    for (const std::string& payload : snapshot.addresses()) {
      const Attributes address = Attributes::After<ifaddrmsg>(payload);
      addresses_.insert(
          address.Bytes(address.Has(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS));
    }
  }

  bool AreNeededBy(const Attributes& route) const {
    return LeavesByIt(route) || addresses_.contains(route.Bytes(RTA_PREFSRC));
  }

  bool SufficeFor(const Attributes& route) const {
    return LeavesByIt(route) && (!route.Has(RTA_PREFSRC) ||
                                 addresses_.contains(route.Bytes(RTA_PREFSRC)));
  }

 private:
  bool LeavesByIt(const Attributes& route) const {
    return LinksOfRoute(route).contains(index_) ||
           nexthops_.contains(route.U32(RTA_NH_ID));
  }

  int index_;
  std::set<uint32_t> nexthops_;
  std::set<absl::string_view> addresses_;
};

// False for a route that the kernel, a router or a multicast daemon remakes.
bool NeedsRestoring(const rtmsg& route) {
  return (route.rtm_family == AF_INET || route.rtm_family == AF_INET6 ||
          route.rtm_family == AF_MPLS) &&
         (route.rtm_protocol != RTPROT_KERNEL ||
          route.rtm_table != RT_TABLE_LOCAL) &&
         route.rtm_protocol != RTPROT_RA &&
         (route.rtm_flags & RTM_F_CLONED) == 0;
}

// Whether the route's order matters. Every link has IPv6's link-local and
// multicast routes, and their users name the link. A route that expires is its
// router's business.
bool HasAnOrder(const rtmsg& header, const Attributes& route) {
  if ((header.rtm_flags & RTM_F_CLONED) != 0) return false;
  return header.rtm_family == AF_INET ||
         (header.rtm_family == AF_INET6 && header.rtm_table != RT_TABLE_LOCAL &&
          !absl::StartsWith(route.Bytes(RTA_DST), "\xfe\x80") &&
          FromBytes<rta_cacheinfo>(route.Bytes(RTA_CACHEINFO)).rta_expires ==
              0);
}

void InheritRoutes(const LinkParts& link, const v1::LinkSnapshot& away,
                   v1::LinkSnapshot* snapshot) {
  std::set<std::string> keys;
  for (const std::string& route : away.shared_routes()) {
    if (link.AreNeededBy(Attributes::After<rtmsg>(route)))
      snapshot->add_shared_routes(route);
  }
  for (const std::string& route : away.route_order()) {
    if (link.AreNeededBy(Attributes::After<rtmsg>(route)))
      keys.insert(RouteKey(route));
  }
  for (const std::string& route : away.route_order()) {
    if (keys.contains(RouteKey(route))) snapshot->add_route_order(route);
  }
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

// A route that is there counts as added.
absl::Status AddRoute(NetlinkSocket* socket, const std::string& payload) {
  // An MPLS route outlives its link, with a dead hop, and so is replaced.
  const int flags = FromBytes<rtmsg>(payload).rtm_family == AF_MPLS
                        ? NLM_F_REPLACE
                        : NLM_F_APPEND;
  const absl::Status status = socket->Change(
      NetlinkRequest(RTM_NEWROUTE, NLM_F_CREATE | flags, payload));
  return status.ok() || absl::IsAlreadyExists(status)
             ? absl::OkStatus()
             : WithContext(status, DescribeRoute(payload));
}

// Puts the route behind all that tie with it.
absl::Status AddAgain(NetlinkSocket* socket, const std::string& payload) {
  socket->Change(NetlinkRequest(RTM_DELROUTE, 0, payload)).IgnoreError();
  return AddRoute(socket, payload);
}

void AddInRounds(NetlinkSocket* socket, std::vector<std::string> routes,
                 Failures* failures) {
  // A route can need another that reaches its gateway, or an IPv6 source that
  // the kernel makes usable a moment after it is added.
  constexpr int kRounds = 5;
  for (int round = 0; round <= kRounds && !routes.empty(); ++round) {
    absl::SleepFor(absl::Milliseconds(5 * round));
    std::erase_if(routes, [&](const std::string& route) {
      const absl::Status status = AddRoute(socket, route);
      if (round == kRounds) failures->Add(status);
      return status.ok();
    });
  }
}

// The kernel's routes that have the key of one of `routes`.
absl::StatusOr<std::vector<std::string>> DumpRivals(
    NetlinkSocket* socket, const std::vector<std::string>& routes) {
  std::set<std::string> keys;
  for (const std::string& route : routes) keys.insert(RouteKey(route));
  if (keys.empty()) return routes;
  return socket->Dump(
      RTM_GETROUTE, BytesOf(rtmsg{}),
      [&](absl::string_view route) { return keys.contains(RouteKey(route)); });
}

// Restores the source of other links' IPv6 routes, which stayed but lost it.
absl::Status RestoreSources(NetlinkSocket* socket,
                            std::vector<std::string> shared) {
  std::erase_if(shared, [](const std::string& route) {
    return FromBytes<rtmsg>(route).rtm_family != AF_INET6;
  });
  ASSIGN_OR_RETURN(const std::vector<std::string> rivals,
                   DumpRivals(socket, shared));
  std::set<std::string> sourceless;
  for (const std::string& whole : rivals) {
    if (Attributes::After<rtmsg>(whole).Has(RTA_PREFSRC)) continue;
    for (const std::string& route : SplitRoute(whole))
      sourceless.insert(RouteIdentity(route));
  }
  absl::Status status;
  for (const std::string& route : shared) {
    if (sourceless.contains(RouteIdentity(route)) &&
        AddRoute(socket, route).ok())
      status.Update(AddAgain(socket, route));
  }
  return status;
}

// The kernel gives each address its prefix route again, also where the
// administrator had changed or deleted it. `own` are the link's routes.
absl::Status RemoveNewPrefixRoutes(NetlinkSocket* socket, const LinkParts& link,
                                   const std::vector<std::string>& own) {
  auto describe = [](absl::string_view route) {
    return absl::StrCat(RouteIdentity(route),
                        Attributes::After<rtmsg>(route).Bytes(RTA_METRICS));
  };
  std::set<std::string> known;
  for (const std::string& route : own) {
    if (FromBytes<rtmsg>(route).rtm_protocol == RTPROT_KERNEL)
      known.insert(describe(route));
  }
  auto is_new = [&](absl::string_view route) {
    const auto header = FromBytes<rtmsg>(route);
    if (header.rtm_protocol != RTPROT_KERNEL ||
        header.rtm_table != RT_TABLE_MAIN)
      return false;
    const Attributes attributes = Attributes::After<rtmsg>(route);
    return HasAnOrder(header, attributes) && link.SufficeFor(attributes) &&
           !known.contains(describe(route));
  };
  ASSIGN_OR_RETURN(const std::vector<std::string> routes,
                   socket->Dump(RTM_GETROUTE, BytesOf(rtmsg{}), is_new));
  absl::Status status;
  for (const std::string& route : routes) {
    status.Update(WithContext(
        socket->Change(NetlinkRequest(
            RTM_DELROUTE, 0,
            RouteRequestPayload(route, 0, 0, /*has_nexthops=*/true))),
        DescribeRoute(route)));
    // The kernel's route may have kept the administrator's changed one out.
    for (const std::string& changed : own) {
      if (RouteKey(changed) == RouteKey(route))
        status.Update(AddRoute(socket, changed));
    }
  }
  return status;
}

// `routes` as request payloads, for the link under its present index.
std::vector<std::string> Payloads(const v1::LinkSnapshot& snapshot,
                                  const Routes& routes, int index,
                                  bool has_nexthops = true) {
  const int old_index = FromBytes<ifinfomsg>(snapshot.link()).ifi_index;
  std::vector<std::string> result;
  for (const std::string& whole : routes) {
    for (const std::string& route : SplitRoute(whole))
      result.push_back(
          RouteRequestPayload(route, old_index, index, has_nexthops));
  }
  return result;
}

// The routes to add again, so that those of `wanted` are in its order.
absl::StatusOr<std::vector<std::string>> RoutesOutOfOrder(
    NetlinkSocket* socket, const std::vector<std::string>& wanted) {
  ASSIGN_OR_RETURN(const std::vector<std::string> dumped,
                   DumpRivals(socket, wanted));
  // By identity: the route's place in the dump, and the route.
  std::map<std::string, std::pair<size_t, std::string>> present;
  for (const std::string& whole : dumped) {
    for (const std::string& route : SplitRoute(whole))
      present.emplace(RouteIdentity(route), std::pair(present.size(), route));
  }
  // By key. Once one route has to move, so have all that belong behind it.
  std::map<std::string, size_t> last_place;
  std::vector<std::string> routes;
  for (const std::string& route : wanted) {
    const auto found = present.extract(RouteIdentity(route));
    if (found.empty()) continue;
    const auto& [place, payload] = found.mapped();
    size_t& last = last_place[RouteKey(route)];
    last = place < last ? SIZE_MAX : place;
    if (last == SIZE_MAX) routes.push_back(payload);
  }
  return routes;
}

absl::Status RestoreOrder(NetlinkSocket* socket,
                          const std::vector<std::string>& wanted,
                          BeforeReordering before_reordering) {
  ASSIGN_OR_RETURN(const std::vector<std::string> routes,
                   RoutesOutOfOrder(socket, wanted));
  if (routes.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(before_reordering(routes));
  absl::Status status;
  for (const std::string& route : routes)
    status.Update(AddAgain(
        socket, RouteRequestPayload(route, 0, 0, /*has_nexthops=*/true)));
  return status;
}

}  // namespace

absl::Status SnapshotRoutes(NetlinkSocket* socket, int index,
                            const v1::LinkSnapshot& away,
                            v1::LinkSnapshot* snapshot) {
  const LinkParts link(index, *snapshot);
  InheritRoutes(link, away, snapshot);
  // The kernel does not tell the weight of an IPv6 route's last hop.
  std::map<std::string, std::string> weighted;
  for (const std::string& route : snapshot->route_order()) {
    if (Attributes::After<rtmsg>(route).Has(RTA_MULTIPATH))
      weighted.emplace(RouteIdentity(route), route);
  }
  // A dump has the routes of one key together. A restarted dump repeats some
  // routes, which does no harm.
  std::string key;
  std::vector<std::string> tied;
  bool is_involved = false;
  auto end_tie = [&] {
    if (is_involved && tied.size() > 1)
      snapshot->mutable_route_order()->Add(tied.begin(), tied.end());
    tied.clear();
    is_involved = false;
  };
  auto look_at = [&](absl::string_view whole) {
    const auto header = FromBytes<rtmsg>(whole);
    if (std::string next = RouteKey(whole); std::exchange(key, next) != next)
      end_tie();
    for (std::string& route : SplitRoute(whole)) {
      if (!weighted.empty() &&
          !Attributes::After<rtmsg>(route).Has(RTA_MULTIPATH)) {
        if (const auto known = weighted.find(RouteIdentity(route));
            known != weighted.end())
          route = known->second;
      }
      const Attributes attributes = Attributes::After<rtmsg>(route);
      if (HasAnOrder(header, attributes)) tied.push_back(route);
      if (!link.AreNeededBy(attributes)) continue;
      is_involved = true;
      if (!NeedsRestoring(header)) continue;
      link.SufficeFor(attributes) ? snapshot->add_routes(route)
                                  : snapshot->add_shared_routes(route);
    }
    return false;
  };
  RETURN_IF_ERROR(
      socket->Dump(RTM_GETROUTE, BytesOf(rtmsg{}), look_at).status());
  end_tie();
  return SnapshotRules(socket, snapshot);
}

void RestoreRoutes(NetlinkSocket* socket, int index,
                   const v1::LinkSnapshot& snapshot,
                   const v1::LinkSnapshot& away, RestoreFailures* failures) {
  RestoreNexthops(socket, index, snapshot, &failures->routes);
  AddInRounds(socket,
              Payloads(snapshot, snapshot.routes(), index,
                       !snapshot.nexthops().empty()),
              &failures->routes);
  // A shared route whose other link is lent comes back with that link.
  Routes due;
  for (const std::string& route : snapshot.shared_routes()) {
    if (std::ranges::count(away.shared_routes(), route) == 0)
      due.Add(std::string(route));
  }
  const std::vector<std::string> shared =
      Payloads(snapshot, snapshot.shared_routes(), index);
  Failures ignored;
  AddInRounds(socket, shared, &ignored);
  for (const std::string& route : Payloads(snapshot, due, index))
    failures->others.Add(AddRoute(socket, route));
  failures->routes.Add(RestoreSources(socket, shared));
}

absl::Status SettleRoutes(NetlinkSocket* socket, int index,
                          const v1::LinkSnapshot& snapshot,
                          BeforeReordering before_reordering) {
  absl::Status status =
      RemoveNewPrefixRoutes(socket, LinkParts(index, snapshot),
                            Payloads(snapshot, snapshot.routes(), index));
  status.Update(WithContext(
      RestoreOrder(socket, Payloads(snapshot, snapshot.route_order(), index),
                   before_reordering),
      "the order of the routes"));
  return status;
}

}  // namespace drawbridge
