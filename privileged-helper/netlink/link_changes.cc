#include "privileged-helper/netlink/link_changes.h"

#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>

#include <string>
#include <vector>

#include "absl/random/random.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/message.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "privileged-helper/netlink/socket.h"

namespace drawbridge {

absl::Status MoveLink(NetlinkSocket* source, int index,
                      const NetNamespace& target, const std::string& name,
                      int wanted_index) {
  NetlinkRequest request = LinkRequest(RTM_SETLINK, index);
  request.PutU32(IFLA_NET_NS_FD, target.fd()).PutText(IFLA_IFNAME, name);
  if (wanted_index == 0) return source->Change(request);
  if (source->Change(request.PutU32(IFLA_NEW_IFINDEX, wanted_index)).ok())
    return absl::OkStatus();
  return MoveLink(source, index, target, name);
}

absl::StatusOr<int> AssignNamespaceId(NetlinkSocket* socket,
                                      const NetNamespace& other) {
  // The kernel reuses low ids at once. A random high one will not come to mean
  // another namespace while a record still holds it.
  const int id = absl::Uniform(absl::BitGen(), 1 << 20, 1 << 30);
  absl::Status assigned =
      socket->Change(NetlinkRequest(RTM_NEWNSID, 0, BytesOf(rtgenmsg{}))
                         .PutU32(NETNSA_FD, other.fd())
                         .PutU32(NETNSA_NSID, id));
  if (assigned.ok()) return id;
  ASSIGN_OR_RETURN(
      std::string reply,
      socket->Get(NetlinkRequest(RTM_GETNSID, 0, BytesOf(rtgenmsg{}))
                      .PutU32(NETNSA_FD, other.fd())));
  const int existing = Attributes::After<rtgenmsg>(reply).S32(NETNSA_NSID);
  if (existing < 0) return assigned;
  return existing;
}

absl::Status AddRoutes(NetlinkSocket* socket, std::vector<NewRoute> routes) {
  // A route can need another that reaches its gateway, or an IPv6 source that
  // the kernel makes usable a moment after it is added.
  constexpr int kRounds = 5;
  for (int round = 0;; ++round) {
    absl::Status refusal;
    std::erase_if(routes, [&](const NewRoute& route) {
      absl::Status status = socket->Change(route.request);
      if (status.ok() || absl::IsAlreadyExists(status)) return true;
      refusal.Update(WithContext(
          status, absl::StrCat("the kernel refused ", route.description)));
      return false;
    });
    if (refusal.ok() || round == kRounds) return refusal;
    absl::SleepFor(absl::Milliseconds(5 * round));
  }
}

}  // namespace drawbridge
