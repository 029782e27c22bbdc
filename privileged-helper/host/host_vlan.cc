#include "privileged-helper/host/host_vlan.h"

#include <linux/if.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status.h"
#include "inventory/device_facts.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/netlink/link_changes.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "rules/children.h"

namespace drawbridge {
namespace {

// The host's stack gets the VLAN's broadcast frames too. On a link with no
// address, the reverse path filter drops the packets in them.
absl::Status KeepHostOutOfVlan(const std::string& sysctls,
                               const std::string& name) {
  RETURN_IF_ERROR(WriteValue(
      absl::StrCat(sysctls, "/ipv4/conf/", name, "/rp_filter"), "1"));
  const absl::Status ipv6 = WriteValue(
      absl::StrCat(sysctls, "/ipv6/conf/", name, "/disable_ipv6"), "1");
  // A link can lack IPv6.
  return absl::IsNotFound(ipv6) ? absl::OkStatus() : ipv6;
}

}  // namespace

absl::Status MakeChildOnHostVlan(NetlinkSocket* socket, const v1::Lease& lease,
                                 const std::string& name, int namespace_fd,
                                 const std::string& sysctls) {
  const std::string vlan_name = HostVlanName(lease.id());
  RETURN_IF_ERROR(socket->Change(NewChildRequest(lease.device().link().index(),
                                                 lease.child(), vlan_name)));
  ASSIGN_OR_RETURN(const v1::Link vlan, GetLinkByName(socket, vlan_name));
  RETURN_IF_ERROR(KeepHostOutOfVlan(sysctls, vlan_name));
  constexpr uint32_t kFlags = IFF_UP | IFF_NOARP;
  RETURN_IF_ERROR(
      socket->Change(LinkRequest(RTM_SETLINK, vlan.index(), kFlags, kFlags)));
  const std::string mode =
      EncodeAttribute(IFLA_MACVLAN_MODE,
                      BytesOf(uint32_t{MACVLAN_MODE_PASSTHRU})) +
      EncodeAttribute(IFLA_MACVLAN_FLAGS,
                      BytesOf(uint16_t{MACVLAN_FLAG_NOPROMISC}));
  return socket->Change(NewLinkRequest(name, kMacvlan, mode)
                            .PutU32(IFLA_LINK, vlan.index())
                            .PutU32(IFLA_NET_NS_FD, namespace_fd));
}

absl::StatusOr<std::optional<int>> FindHostVlan(NetlinkSocket* socket,
                                                const v1::Lease& lease) {
  if (lease.child().type() != kVlan) return std::nullopt;
  const absl::StatusOr<v1::Link> link =
      GetLinkByName(socket, HostVlanName(lease.id()));
  if (link.ok() && IsHostVlan(*link)) return link->index();
  if (link.ok() || absl::IsNotFound(link.status())) return std::nullopt;
  return link.status();
}

}  // namespace drawbridge
