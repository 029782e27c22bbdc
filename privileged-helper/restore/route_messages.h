// Reading and rewriting the payloads of RTM_NEWROUTE.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_ROUTE_MESSAGES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_ROUTE_MESSAGES_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace drawbridge {

// IPv6 keeps each hop of a multipath route as a route of its own, and loses
// only those of a link that leaves. This gives one payload for each such route.
std::vector<std::string> SplitRoute(absl::string_view route);

// The table, metric and prefixes. Of routes with one key, the first wins.
std::string RouteKey(absl::string_view route);

// Tells a route from all others.
std::string RouteIdentity(absl::string_view route);

// A route of a dump as a request's payload, with the link `from` replaced by
// `to`. Without `has_nexthops`, a next-hop object is written out.
std::string RouteRequestPayload(absl::string_view route, int from, int to,
                                bool has_nexthops);

// "the route to 192.0.2.0/24 in table 254", for messages.
std::string DescribeRoute(absl::string_view route);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_ROUTE_MESSAGES_H_
