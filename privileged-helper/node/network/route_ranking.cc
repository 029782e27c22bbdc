#include "privileged-helper/node/network/route_ranking.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/addresses.h"
#include "base/repeated_field.h"
#include "base/status.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/node/network/link_routing.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {
namespace {

// What the kernel makes of an IPv6 route with no metric.
constexpr uint32_t kUsualIpv6Metric = 1024;

uint32_t MetricOf(const v1::NetSettings::Route& route, int family) {
  return route.metric() == 0 && family == AF_INET6 ? kUsualIpv6Metric
                                                   : route.metric();
}

IpPrefix DestinationOf(const v1::NetSettings::Route& route) {
  return ParseIpPrefix(route.destination()).value().Network();
}

bool Covers(const IpPrefix& outer, const IpPrefix& inner) {
  return outer.length <= inner.length && outer.Contains(inner);
}

// Whether the prefix is so wide that a few such replace a default route. No
// site's own network is wider than 10.0.0.0/8 or fc00::/7, or in public IPv6
// than a /24.
bool IsPartOfDefault(const IpPrefix& destination) {
  if (destination.family == AF_INET6)
    return destination.length < 24 &&
           !Covers(ParseIpPrefix("fc00::/7").value(), destination) &&
           !Covers(ParseIpPrefix("ff00::/8").value(), destination);
  return destination.length < 8 &&
         !Covers(ParseIpPrefix("224.0.0.0/4").value(), destination);
}

}  // namespace

absl::StatusOr<RouteRanking> RouteRanking::Read(
    NetlinkSocket* socket, int index, std::vector<IpPrefix> cluster_ranges) {
  ASSIGN_OR_RETURN(const std::vector<std::string> payloads,
                   socket->Dump(RTM_GETROUTE, BytesOf(rtmsg{}),
                                [](absl::string_view payload) {
                                  const auto header = FromBytes<rtmsg>(payload);
                                  return (header.rtm_family == AF_INET ||
                                          header.rtm_family == AF_INET6) &&
                                         header.rtm_type == RTN_UNICAST;
                                }));
  RouteRanking way(socket, std::move(cluster_ranges));
  std::set<int> cni_links;
  for (const std::string& payload : payloads) {
    const auto header = FromBytes<rtmsg>(payload);
    const Attributes route = Attributes::After<rtmsg>(payload);
    std::string bytes(route.Bytes(RTA_DST));
    bytes.resize(header.rtm_family == AF_INET ? 4 : 16);
    Route entry{{header.rtm_family, bytes, header.rtm_dst_len},
                route.U32(RTA_TABLE),
                route.U32(RTA_PRIORITY),
                payload};
    if (LinksOfRoute(route).contains(index)) {
      if (header.rtm_protocol == RTPROT_STATIC)
        way.own_routes_.emplace(bytes, std::move(entry));
      continue;
    }
    way.routes_.emplace(bytes, std::move(entry));
    if (header.rtm_dst_len == 0 && header.rtm_table == RT_TABLE_MAIN &&
        header.rtm_protocol != RTPROT_STATIC)
      cni_links.merge(LinksOfRoute(route));
  }
  for (const auto& [bytes, route] : way.routes_) {
    if (route.table == RT_TABLE_MAIN &&
        std::ranges::any_of(
            LinksOfRoute(Attributes::After<rtmsg>(route.payload)),
            [&](int link) { return cni_links.contains(link); }))
      way.cni_routes_.push_back(route);
  }
  return way;
}

std::set<uint32_t> RouteRanking::MetricsOfEquals(const IpPrefix& destination,
                                                 uint32_t table) const {
  std::set<uint32_t> metrics;
  for (auto [next, end] = routes_.equal_range(destination.bytes); next != end;
       ++next) {
    const Route& route = next->second;
    if (route.table == table && route.destination.length == destination.length)
      metrics.insert(route.metric);
  }
  return metrics;
}

absl::Status RouteRanking::PlaceAhead(v1::NetSettings* asked) const {
  for (v1::NetSettings::Route& route : *asked->mutable_routes()) {
    const IpPrefix destination = DestinationOf(route);
    const std::set<uint32_t> equals =
        MetricsOfEquals(destination, TableOfRoute(route, asked->interface()));
    if (destination.family != AF_INET6 || equals.empty()) continue;
    uint32_t metric = route.metric() != 0
                          ? route.metric()
                          : std::min(*equals.begin(), kUsualIpv6Metric);
    while (metric > 0 && equals.contains(metric)) --metric;
    if (metric == 0)
      return absl::InvalidArgumentError(absl::StrCat(
          "the pod has a route to ", route.destination(),
          " with the metric 1, which no IPv6 route can go ahead of"));
    route.set_metric(metric);
  }
  return absl::OkStatus();
}

std::optional<uint32_t> RouteRanking::PresentMetric(
    const v1::NetSettings::Route& route, uint32_t table) const {
  const IpPrefix destination = DestinationOf(route);
  const std::string gateway =
      ParseIpAddress(route.gateway()).value_or(IpPrefix()).bytes;
  for (auto [next, end] = own_routes_.equal_range(destination.bytes);
       next != end; ++next) {
    const Route& own = next->second;
    if (own.table == table && own.destination.length == destination.length &&
        Attributes::After<rtmsg>(own.payload).Bytes(RTA_GATEWAY) == gateway)
      return own.metric;
  }
  return std::nullopt;
}

void RouteRanking::PlaceBehind(v1::NetSettings* unasked) const {
  EraseIf(unasked->mutable_routes(), [&](const v1::NetSettings::Route& route) {
    const IpPrefix destination = DestinationOf(route);
    return TableOfRoute(route, unasked->interface()) == RT_TABLE_MAIN &&
           MetricsOfEquals(destination, RT_TABLE_MAIN).empty() &&
           !Admit(destination);
  });
  for (v1::NetSettings::Route& route : *unasked->mutable_routes()) {
    const IpPrefix destination = DestinationOf(route);
    const uint32_t table = TableOfRoute(route, unasked->interface());
    const std::set<uint32_t> equals = MetricsOfEquals(destination, table);
    // Keep a present metric, or two links on one wire would leapfrog with each
    // renewal.
    if (!equals.empty())
      route.set_metric(
          PresentMetric(route, table)
              .value_or(std::max(MetricOf(route, destination.family),
                                 *equals.rbegin() + 1)));
  }
}

bool RouteRanking::Admit(const IpPrefix& destination) const {
  for (const Route& route : cni_routes_) {
    const IpPrefix& theirs = route.destination;
    if (theirs.length < destination.length && theirs.Contains(destination) &&
        (!IsPartOfDefault(theirs) || IsPartOfDefault(destination)))
      return false;
  }
  return std::ranges::none_of(cluster_ranges_, [&](const IpPrefix& range) {
    return Covers(range, destination) ||
           (Covers(destination, range) && !AddCniRouteFor(range, destination));
  });
}

const RouteRanking::Route* RouteRanking::CniRouteFor(
    const IpPrefix& range) const {
  auto rank = [](const Route& route) {
    return std::pair(-route.destination.length, route.metric);
  };
  const Route* best = nullptr;
  for (const Route& route : cni_routes_) {
    if (Covers(route.destination, range) &&
        (best == nullptr || rank(route) < rank(*best)))
      best = &route;
  }
  return best;
}

// Keeps `range` on the CNI with a copy of the CNI's route for it, unless that
// route is no wider than `cover` already.
bool RouteRanking::AddCniRouteFor(const IpPrefix& range,
                                  const IpPrefix& cover) const {
  const Route* best = CniRouteFor(range);
  if (best == nullptr || best->destination.length >= cover.length) return true;
  auto header = FromBytes<rtmsg>(best->payload);
  header.rtm_dst_len = range.length;
  header.rtm_flags &= RTNH_F_ONLINK;
  NetlinkRequest request(
      RTM_NEWROUTE, NLM_F_CREATE | NLM_F_EXCL,
      absl::StrCat(BytesOf(header), Attributes::After<rtmsg>(best->payload)
                                        .Without({RTA_DST, RTA_CACHEINFO})));
  const absl::Status status =
      socket_->Change(request.Put(RTA_DST, range.Network().bytes));
  return status.ok() || absl::IsAlreadyExists(status);
}

bool RouteRanking::TouchesCluster(const IpPrefix& prefix) const {
  auto overlaps = [&](const IpPrefix& other) {
    return other.Contains(prefix) || prefix.Contains(other);
  };
  return IsPartOfDefault(prefix) ||
         std::ranges::any_of(cluster_ranges_, overlaps) ||
         std::ranges::any_of(cni_routes_, [&](const Route& route) {
           return !IsPartOfDefault(route.destination) &&
                  overlaps(route.destination);
         });
}

void RouteRanking::DropWideRules(v1::NetSettings* unasked) const {
  auto is_wide = [&](const v1::NetSettings::Rule& rule) {
    const std::optional<IpPrefix> source = ParseIpPrefix(rule.source());
    const std::optional<IpPrefix> limit = ParseIpPrefix(rule.destination());
    if (cni_routes_.empty() || (source && !TouchesCluster(*source)))
      return false;
    return std::ranges::any_of(
        unasked->routes(), [&](const v1::NetSettings::Route& route) {
          const IpPrefix destination = DestinationOf(route);
          if (route.table() != rule.table() ||
              TableOfRoute(route, unasked->interface()) == RT_TABLE_MAIN)
            return false;
          if (!limit || Covers(*limit, destination))
            return TouchesCluster(destination);
          return Covers(destination, *limit) && TouchesCluster(*limit);
        });
  };
  EraseIf(unasked->mutable_rules(), is_wide);
}

}  // namespace drawbridge
