#include "privileged-helper/restore/link_remake.h"

#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"
#include "privileged-helper/restore/link_addresses.h"
#include "privileged-helper/restore/link_attributes.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

// The kinds of link that their RTM_NEWLINK message describes in full.
constexpr std::array kKinds = {"dummy",   "ifb",  "ipvlan", "macvlan",
                               "macvtap", "veth", "vlan",   "vxlan"};

std::string FarName(const std::string& name) { return name + "f"; }

// With a `far_index` of 0, the kernel chooses one.
std::string VethInfo(const std::string& name, int far_index) {
  return EncodeAttribute(IFLA_INFO_KIND, "veth") +
         EncodeAttribute(
             IFLA_INFO_DATA,
             EncodeAttribute(VETH_INFO_PEER,
                             LinkRequest(RTM_NEWLINK, far_index)
                                 .PutText(IFLA_IFNAME, FarName(name))
                                 .payload()));
}

}  // namespace

absl::StatusOr<std::optional<std::string>> RemakeLink(
    NetlinkSocket* socket, const v1::LinkSnapshot& snapshot,
    const std::string& name) {
  const v1::Link link = ParseLink(snapshot.link());
  const Attributes old = Attributes::After<ifinfomsg>(snapshot.link());
  if (std::ranges::count(kKinds, link.kind()) == 0)
    return absl::StrCat("a link of the kind ", link.kind(),
                        " cannot be made again");
  NetlinkRequest request(
      RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL,
      BytesOf(ifinfomsg{
          .ifi_index = GetLink(socket, link.index()).ok() ? 0 : link.index()}));
  request.PutText(IFLA_IFNAME, name)
      .PutU32(IFLA_NUM_TX_QUEUES, old.U32(IFLA_NUM_TX_QUEUES))
      .PutU32(IFLA_NUM_RX_QUEUES, old.U32(IFLA_NUM_RX_QUEUES));
  if (link.kind() == "veth") {
    const absl::StatusOr<v1::Link> far_end =
        GetLink(socket, old.S32(IFLA_LINK),
                old.Has(IFLA_LINK_NETNSID) ? old.S32(IFLA_LINK_NETNSID)
                                           : kThisNamespace);
    if (!snapshot.has_far_end() || absl::IsInvalidArgument(far_end.status()))
      return "the namespace of its far end is out of reach";
    if (far_end.ok() && far_end->kind() == "veth")
      return absl::UnavailableError("its far end is still there");
    const bool is_index_free = !old.Has(IFLA_LINK_NETNSID) && !far_end.ok();
    RETURN_IF_ERROR(socket->Change(
        request.Put(IFLA_LINKINFO,
                    VethInfo(name, is_index_free ? old.S32(IFLA_LINK) : 0))));
    return std::nullopt;
  }
  for (const int type : {IFLA_LINK, IFLA_LINK_NETNSID}) {
    if (old.Has(type)) request.Put(type, old.Bytes(type));
  }
  const absl::Status status =
      socket->Change(request.Put(IFLA_LINKINFO, LinkInfoLike(snapshot.link())));
  // The lower link is gone, or in a namespace that is not ours or has ended.
  if (absl::IsNotFound(status) || absl::IsUnimplemented(status) ||
      (old.Has(IFLA_LINK_NETNSID) &&
       (absl::IsPermissionDenied(status) || absl::IsInvalidArgument(status))))
    return std::string(status.message());
  RETURN_IF_ERROR(status);
  return std::nullopt;
}

absl::Status RestoreFarEnd(NetlinkSocket* socket, int index,
                           const v1::LinkSnapshot& snapshot,
                           const std::string& name) {
  if (!snapshot.has_far_end()) return absl::OkStatus();
  const absl::StatusOr<std::string> made =
      GetLinkPayload(socket, 0, kThisNamespace, FarName(name));
  if (!made.ok() || Attributes::After<ifinfomsg>(*made).S32(IFLA_LINK) != index)
    return absl::OkStatus();
  const int far_index = FromBytes<ifinfomsg>(*made).ifi_index;
  const v1::LinkSnapshot& far_end = snapshot.far_end();
  const Attributes own = Attributes::After<ifinfomsg>(snapshot.link());
  const Attributes old = Attributes::After<ifinfomsg>(far_end.link());
  RestoreFailures failures;
  RestoreAttributes(socket, far_index, far_end.link(), &failures);
  RestoreAddresses(socket, far_index, far_end, AddressPass::kFinal,
                   &failures.link);
  // Rename last, in one request: the temporary name marks unfinished work.
  NetlinkRequest request =
      LinkRequest(RTM_SETLINK, far_index,
                  FromBytes<ifinfomsg>(far_end.link()).ifi_flags, IFF_UP);
  request.Put(IFLA_IFNAME, old.Bytes(IFLA_IFNAME));
  if (own.Has(IFLA_LINK_NETNSID))
    request.PutU32(IFLA_TARGET_NETNSID, own.U32(IFLA_LINK_NETNSID));
  if (old.Has(IFLA_MASTER)) request.PutU32(IFLA_MASTER, old.U32(IFLA_MASTER));
  failures.link.Add(socket->Change(request));
  return absl::DataLossError(absl::StrCat(
      "its far end ", Printable(old.Text(IFLA_IFNAME)),
      " is new, and has none of its ",
      own.Has(IFLA_LINK_NETNSID) ? "addresses, " : "",
      "routes or other settings", failures.link.empty() ? "" : ": ",
      failures.link.ToString()));
}

}  // namespace drawbridge
