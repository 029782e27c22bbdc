#include "privileged-helper/lending/device_moves.h"

#include <linux/rtnetlink.h>
#include <rdma/rdma_netlink.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/random/random.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/rdma.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/lending/link_identity.h"
#include "privileged-helper/netlink/link_changes.h"
#include "privileged-helper/restore/link_names.h"
#include "proto/device.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

absl::StatusOr<bool> HasRdmaDevice(NetlinkSocket* socket,
                                   const v1::LeaseRecord& record) {
  ASSIGN_OR_RETURN(const auto indexes, ListRdmaDevices(socket));
  return std::ranges::any_of(indexes, [&](const auto& entry) {
    return entry.second == record.rdma_index();
  });
}

// Needs exclusive mode and real root, and the calling thread, not just the
// socket, in the namespace that has the device. The move ends every use of the
// device, and may renumber its nodes and remake its IPoIB links.
absl::Status MoveRdmaDevice(NetlinkSocket* source, uint32_t index,
                            const NetNamespace& target) {
  return WithContext(
      source->Change(RdmaRequest(RDMA_NLDEV_CMD_SET)
                         .PutU32(RDMA_NLDEV_ATTR_DEV_INDEX, index)
                         .PutU32(RDMA_NLDEV_NET_NS_FD, target.fd())),
      "move the RDMA device");
}

}  // namespace

absl::StatusOr<std::optional<v1::Link>> FindAtBorrower(
    NetlinkSocket* socket, const v1::LeaseRecord& record,
    bool far_end_may_have_moved) {
  if (record.lent_name().empty()) return std::nullopt;
  const absl::StatusOr<std::string> expected =
      GetLinkPayload(socket, record.lease().lent_index(), record.namespace_id(),
                     record.lent_name());
  // The namespace has died.
  if (absl::IsInvalidArgument(expected.status())) return std::nullopt;
  if (!absl::IsNotFound(expected.status())) RETURN_IF_ERROR(expected.status());
  ASSIGN_OR_RETURN(const NetNamespace home,
                   NetNamespace::Open(kOwnNetNamespace));
  ASSIGN_OR_RETURN(const int own_id, AssignNamespaceId(socket, home));
  const v1::NetDevice& device = record.lease().device();
  const std::string& lent = record.snapshot().link();
  if (expected.ok() &&
      IsLentLink(device, lent, *expected, own_id, far_end_may_have_moved))
    return ParseLink(*expected);
  // A link that has left and come back can have another index. Of virtual
  // links, only veths and VLANs have a mark that no other link shares.
  const std::string& kind = device.link().kind();
  if (!device.hardware_path().empty() || kind == "veth" || kind == "vlan") {
    ASSIGN_OR_RETURN(const std::vector<std::string> links,
                     DumpLinks(socket, record.namespace_id()));
    auto is_it = [&](const std::string& link) {
      return FromBytes<ifinfomsg>(link).ifi_type ==
                 device.link().hardware_type() &&
             IsLentLink(device, lent, link, own_id, /*may_have_moved=*/false);
    };
    if (std::ranges::count_if(links, is_it) == 1)
      return ParseLink(*std::ranges::find_if(links, is_it));
  }
  return std::nullopt;
}

absl::StatusOr<bool> IsRdmaDeviceHome(const v1::LeaseRecord& record) {
  ASSIGN_OR_RETURN(NetlinkSocket rdma, NetlinkSocket::Open(NETLINK_RDMA));
  return HasRdmaDevice(&rdma, record);
}

absl::Status SendRdmaDevice(const v1::LeaseRecord& record,
                            const NetNamespace& target) {
  ASSIGN_OR_RETURN(NetlinkSocket rdma, NetlinkSocket::Open(NETLINK_RDMA));
  return MoveRdmaDevice(&rdma, record.rdma_index(), target);
}

absl::Status SendLink(NetlinkSocket* socket, int index, const std::string& name,
                      const NetNamespace& target) {
  // An alternative name could clash with `name`, or with a link in `target`.
  RETURN_IF_ERROR(SetAlternativeNames(socket, index, {}));
  return WithContext(MoveLink(socket, index, target, name), "move the link");
}

absl::Status PlaceRemadeLink(const v1::LeaseRecord& record,
                             const NetNamespace& target) {
  // An IPoIB address ends in the port's GUID, and only its start can change.
  const std::string& old_mac = record.lease().device().link().mac();
  const std::string guid = old_mac.substr(
      old_mac.size() -
      std::min(old_mac.size(), sizeof("00:00:00:00:00:00:00:00")));
  ASSIGN_OR_RETURN(NetlinkSocket socket, target.OpenNetlink());
  ASSIGN_OR_RETURN(const std::vector<v1::Link> links, ListLinks(&socket));
  auto link = std::ranges::find_if(links, [&](const v1::Link& one) {
    return one.kind() == "ipoib" && one.mac().ends_with(guid);
  });
  if (link == links.end())
    return absl::NotFoundError("the IPoIB link has not been made again");
  return record.lent_name().empty()
             ? FetchLink(record, link->index(), target)
             : RenameLink(&socket, link->index(), record.lent_name());
}

absl::Status FetchRdmaDevice(const v1::LeaseRecord& record,
                             const NetNamespace& source) {
  ASSIGN_OR_RETURN(const NetNamespace home,
                   NetNamespace::Open(kOwnNetNamespace));
  ASSIGN_OR_RETURN(NetlinkSocket rdma, source.OpenNetlink(NETLINK_RDMA));
  ASSIGN_OR_RETURN(const bool is_there, HasRdmaDevice(&rdma, record));
  if (!is_there) return absl::OkStatus();
  return source.Inside(
      [&] { return MoveRdmaDevice(&rdma, record.rdma_index(), home); });
}

absl::Status FetchLink(const v1::LeaseRecord& record, int index,
                       const NetNamespace& source) {
  ASSIGN_OR_RETURN(const NetNamespace home,
                   NetNamespace::Open(kOwnNetNamespace));
  ASSIGN_OR_RETURN(NetlinkSocket there, source.OpenNetlink());
  RETURN_IF_ERROR(DeleteLinksOn(&there, index));
  // The kernel announces a link under the name that it arrives with, and udev
  // and network managers act on that. If a borrower has taken the transit name,
  // this rename fails and the move itself sets the name.
  const std::string name = TransitName(record.lease());
  RenameLink(&there, index, name).IgnoreError();
  RETURN_IF_ERROR(SetAlternativeNames(&there, index, {}));
  return WithContext(MoveLink(&there, index, home, name,
                              record.lease().device().link().index()),
                     "move the link back");
}

absl::Status DeleteLinksOn(NetlinkSocket* socket, int index) {
  ASSIGN_OR_RETURN(const std::vector<v1::Link> links, ListLinks(socket));
  // Delete them as a group: the kernel then waits once, and not for each link.
  const auto group = absl::Uniform<uint32_t>(absl::BitGen(), 1 << 20, 1 << 30);
  bool has_some = false;
  for (const v1::Link& link : links) {
    if (link.lower_index() == index)
      has_some |= socket
                      ->Change(LinkRequest(RTM_SETLINK, link.index())
                                   .PutU32(IFLA_GROUP, group))
                      .ok();
  }
  // The borrower may have deleted the links meanwhile.
  if (has_some)
    socket->Change(LinkRequest(RTM_DELLINK, 0).PutU32(IFLA_GROUP, group))
        .IgnoreError();
  return absl::OkStatus();
}

}  // namespace drawbridge
