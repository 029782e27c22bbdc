#include "privileged-helper/restore/link_attributes.h"

#include <linux/if_link.h>
#include <linux/if_vlan.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"

namespace drawbridge {
namespace {

// In the order of restoring.
constexpr auto kAttributes = std::to_array<std::pair<int, const char*>>(
    {{IFLA_ADDRESS, "its MAC"},
     {IFLA_BROADCAST, "its broadcast address"},
     {IFLA_MTU, "its MTU"},
     {IFLA_IFALIAS, "its alias"},
     {IFLA_TXQLEN, "its queue length"},
     {IFLA_GROUP, "its group"},
     {IFLA_LINKMODE, "its link mode"},
     {IFLA_PROTO_DOWN, "its protodown flag"},
     {IFLA_GSO_MAX_SIZE, "its GSO size"},
     {IFLA_GSO_MAX_SEGS, "its GSO segments"},
     {IFLA_GRO_MAX_SIZE, "its GRO size"},
     {kGsoIpv4MaxSize, "its IPv4 GSO size"},
     {kGroIpv4MaxSize, "its IPv4 GRO size"}});

absl::string_view TokenOf(absl::string_view link) {
  return Attributes::After<ifinfomsg>(link)
      .Nested(IFLA_AF_SPEC)
      .Nested(AF_INET6)
      .Bytes(IFLA_INET6_TOKEN);
}

// A request for a VLAN link only adds to its maps of priorities.
absl::Status ClearPriorityMaps(NetlinkSocket* socket, int index,
                               absl::string_view link) {
  const Attributes info =
      Attributes::After<ifinfomsg>(link).Nested(IFLA_LINKINFO);
  if (info.Text(IFLA_INFO_KIND) != "vlan") return absl::OkStatus();
  std::string data;
  for (const int type : {IFLA_VLAN_INGRESS_QOS, IFLA_VLAN_EGRESS_QOS}) {
    const absl::string_view map = info.Nested(IFLA_INFO_DATA).Bytes(type);
    std::string cleared;
    for (size_t at = sizeof(nlattr); at < map.size();
         at += sizeof(nlattr) + sizeof(ifla_vlan_qos_mapping)) {
      auto entry = FromBytes<ifla_vlan_qos_mapping>(map.substr(at));
      entry.to = 0;
      cleared += EncodeAttribute(IFLA_VLAN_QOS_MAPPING, BytesOf(entry));
    }
    data += EncodeAttribute(type, cleared);
  }
  return socket->Change(
      LinkRequest(RTM_NEWLINK, index)
          .Put(IFLA_LINKINFO, EncodeAttribute(IFLA_INFO_KIND, "vlan") +
                                  EncodeAttribute(IFLA_INFO_DATA, data)));
}

}  // namespace

std::string LinkInfoLike(absl::string_view old) {
  const Attributes info =
      Attributes::After<ifinfomsg>(old).Nested(IFLA_LINKINFO);
  const std::string kind = info.Text(IFLA_INFO_KIND);
  const Attributes old_data = info.Nested(IFLA_INFO_DATA);
  // The attributes left out below report state, or do not read back as written.
  std::string data = old_data.Without({});
  if (kind == "macvlan" || kind == "macvtap")
    data = old_data.Without(
        {IFLA_MACVLAN_MACADDR_COUNT, IFLA_MACVLAN_BC_QUEUE_LEN_USED});
  if (kind == "vlan") {
    // The kernel reports a mask with bits that it refuses.
    auto flags = FromBytes<ifla_vlan_flags>(old_data.Bytes(IFLA_VLAN_FLAGS));
    flags.mask = VLAN_FLAG_REORDER_HDR | VLAN_FLAG_GVRP |
                 VLAN_FLAG_LOOSE_BINDING | VLAN_FLAG_MVRP |
                 VLAN_FLAG_BRIDGE_BINDING;
    data = old_data.Without({IFLA_VLAN_FLAGS}) +
           EncodeAttribute(IFLA_VLAN_FLAGS, BytesOf(flags));
  }
  if (kind == "vxlan") {
    data = old_data.Without({IFLA_VXLAN_TTL_INHERIT, IFLA_VXLAN_REMCSUM_RX});
    if (old_data.U8(IFLA_VXLAN_TTL_INHERIT) != 0)
      data += EncodeAttribute(IFLA_VXLAN_TTL_INHERIT, "");
    if (old_data.U8(IFLA_VXLAN_REMCSUM_RX) != 0)
      data += EncodeAttribute(IFLA_VXLAN_REMCSUM_RX,
                              old_data.Bytes(IFLA_VXLAN_REMCSUM_RX));
  }
  return EncodeAttribute(IFLA_INFO_KIND, kind) +
         (data.empty() ? "" : EncodeAttribute(IFLA_INFO_DATA, data));
}

std::string AddressLike(absl::string_view old, absl::string_view present) {
  std::string address(Attributes::After<ifinfomsg>(old).Bytes(IFLA_ADDRESS));
  constexpr size_t kChosenByKernel = 12;
  if (FromBytes<ifinfomsg>(old).ifi_type == ARPHRD_INFINIBAND)
    address.replace(0, kChosenByKernel,
                    std::string(Attributes::After<ifinfomsg>(present)
                                    .Bytes(IFLA_ADDRESS)
                                    .substr(0, kChosenByKernel)));
  return address;
}

void RestoreAttributes(NetlinkSocket* socket, int index, absl::string_view old,
                       RestoreFailures* failures) {
  std::string present;
  auto look = [&] {
    const absl::StatusOr<std::string> link = GetLinkPayload(socket, index);
    failures->link.Add(link.status());
    present = link.value_or(std::string(old));
  };
  look();
  // The kind's settings go first: IPoIB's largest MTU needs its connected mode.
  if (LinkInfoLike(present) != LinkInfoLike(old)) {
    failures->others.Add(WithContext(ClearPriorityMaps(socket, index, present),
                                     "its priority maps"));
    failures->others.Add(
        WithContext(socket->Change(LinkRequest(RTM_NEWLINK, index)
                                       .Put(IFLA_LINKINFO, LinkInfoLike(old))),
                    "the settings of its kind"));
    look();
  }
  for (const auto& [type, description] : kAttributes) {
    const std::string wanted =
        type == IFLA_ADDRESS
            ? AddressLike(old, present)
            : std::string(Attributes::After<ifinfomsg>(old).Bytes(type));
    if (Attributes::After<ifinfomsg>(present).Bytes(type) == wanted) continue;
    // Some attributes can be changed only while the link is down.
    absl::Status status =
        socket->Change(LinkRequest(RTM_SETLINK, index, 0, IFF_UP));
    status.Update(
        socket->Change(LinkRequest(RTM_SETLINK, index).Put(type, wanted)));
    (type == IFLA_ADDRESS || type == IFLA_MTU ? failures->link
                                              : failures->others)
        .Add(WithContext(status, description));
    // Read the link again, since a general GSO or GRO size also sets IPv4's.
    look();
  }
}

absl::Status RestoreToken(NetlinkSocket* socket, int index,
                          absl::string_view old) {
  if (TokenOf(old).find_first_not_of('\0') == absl::string_view::npos)
    return absl::OkStatus();
  return WithContext(
      socket->Change(
          LinkRequest(RTM_SETLINK, index)
              .Put(IFLA_AF_SPEC,
                   EncodeAttribute(AF_INET6, EncodeAttribute(IFLA_INET6_TOKEN,
                                                             TokenOf(old))))),
      "its IPv6 token");
}

}  // namespace drawbridge
