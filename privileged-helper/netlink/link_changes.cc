#include "privileged-helper/netlink/link_changes.h"

#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>

#include <cstdint>
#include <string>
#include <vector>

#include "absl/random/random.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"
#include "rules/children.h"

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

NetlinkRequest NewLinkRequest(const std::string& name, const std::string& kind,
                              absl::string_view data) {
  NetlinkRequest request(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL,
                         BytesOf(ifinfomsg{}));
  request.PutText(IFLA_IFNAME, name)
      .Put(IFLA_LINKINFO, EncodeAttribute(IFLA_INFO_KIND, kind) +
                              EncodeAttribute(IFLA_INFO_DATA, data));
  return request;
}

NetlinkRequest NewChildRequest(int parent_index, const v1::Child& child,
                               const std::string& name) {
  // In bridge mode and L2 mode, children reach each other and have ARP.
  std::string data = EncodeAttribute(IFLA_MACVLAN_MODE,
                                     BytesOf(uint32_t{MACVLAN_MODE_BRIDGE}));
  if (child.type() == kIpvlan)
    data = EncodeAttribute(IFLA_IPVLAN_MODE, BytesOf(uint16_t{IPVLAN_MODE_L2}));
  if (child.type() == kVlan)
    data = EncodeAttribute(IFLA_VLAN_ID,
                           BytesOf(static_cast<uint16_t>(child.vlan_id())));
  if (child.type() == kIpoib)
    data = EncodeAttribute(IFLA_IPOIB_PKEY,
                           BytesOf(static_cast<uint16_t>(child.p_key())));
  NetlinkRequest request = NewLinkRequest(name, child.type(), data);
  request.PutU32(IFLA_LINK, parent_index);
  return request;
}

absl::StatusOr<bool> NamespaceLives(NetlinkSocket* socket, int namespace_id) {
  const absl::Status status =
      GetLink(socket, kLoopbackIndex, namespace_id).status();
  if (absl::IsInvalidArgument(status)) return false;
  RETURN_IF_ERROR(status);
  return true;
}

absl::StatusOr<int> AssignNamespaceId(NetlinkSocket* socket,
                                      const NetNamespace& other) {
  // The kernel reuses low ids at once. A random high one will not come to mean
  // another namespace while a record still holds it.
  const int id =
      absl::Uniform(absl::BitGen(), kFirstOwnNamespaceId, kNoNamespaceId);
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
