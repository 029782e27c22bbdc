#include "inventory/netlink/rdma_queries.h"

#include <netinet/in.h>
#include <rdma/rdma_netlink.h>

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/rdma.h"
#include "inventory/netlink/socket.h"

namespace drawbridge {
namespace {

// Every card has queue pairs of IPoIB and of the management layer, and some
// modules listen on every card in case it is wanted. Those do not count.
bool IsInUse(const Attributes& resource) {
  constexpr int kReliablyConnected = 2;
  if (!resource.Has(RDMA_NLDEV_ATTR_RES_CM_IDN)) {
    return resource.U8(RDMA_NLDEV_ATTR_RES_TYPE) == kReliablyConnected &&
           resource.Text(RDMA_NLDEV_ATTR_RES_KERN_NAME) != "ib_ipoib";
  }
  const absl::string_view source = resource.Bytes(RDMA_NLDEV_ATTR_RES_SRC_ADDR);
  const auto v4 = FromBytes<sockaddr_in>(source);
  const auto v6 = FromBytes<sockaddr_in6>(source);
  return v4.sin_family == AF_INET ? v4.sin_addr.s_addr != INADDR_ANY
                                  : !IN6_IS_ADDR_UNSPECIFIED(&v6.sin6_addr);
}

}  // namespace

absl::StatusOr<std::string> FindKernelUser(NetlinkSocket* socket,
                                           uint32_t index) {
  std::string user;
  for (const auto& [command, table] :
       {std::pair(RDMA_NLDEV_CMD_RES_CM_ID_GET, RDMA_NLDEV_ATTR_RES_CM_ID),
        std::pair(RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_ATTR_RES_QP)}) {
    auto look_at = [&user, table = table](absl::string_view payload) {
      for (absl::string_view bytes :
           SplitAttributes(Attributes(payload).Bytes(table))) {
        if (const Attributes resource(bytes); user.empty() && IsInUse(resource))
          user = Printable(resource.Text(RDMA_NLDEV_ATTR_RES_KERN_NAME));
      }
      return false;
    };
    RETURN_IF_ERROR(
        socket
            ->Dump(RdmaMessageType(command),
                   EncodeAttribute(RDMA_NLDEV_ATTR_DEV_INDEX, BytesOf(index)),
                   look_at)
            .status());
  }
  return user;
}

absl::StatusOr<bool> IsRdmaExclusive(NetlinkSocket* socket) {
  const absl::StatusOr<std::string> reply =
      socket->Get(RdmaRequest(RDMA_NLDEV_CMD_SYS_GET));
  RETURN_IF_ERROR(OnlyIfTransient(reply.status()));
  if (!reply.ok()) return false;
  const Attributes attributes(*reply);
  return attributes.Has(RDMA_NLDEV_SYS_ATTR_NETNS_MODE) &&
         attributes.U32(RDMA_NLDEV_SYS_ATTR_NETNS_MODE) == 0;
}

absl::StatusOr<RdmaPortStatus> GetRdmaPort(NetlinkSocket* socket,
                                           const std::string& device,
                                           uint32_t port) {
  ASSIGN_OR_RETURN(const auto indexes, ListRdmaDevices(socket));
  if (!indexes.contains(device))
    return absl::NotFoundError(
        absl::StrCat("the RDMA device ", Printable(device), " is gone"));
  ASSIGN_OR_RETURN(
      const std::string reply,
      socket->Get(RdmaRequest(RDMA_NLDEV_CMD_PORT_GET)
                      .PutU32(RDMA_NLDEV_ATTR_DEV_INDEX, indexes.at(device))
                      .PutU32(RDMA_NLDEV_ATTR_PORT_INDEX, port)));
  constexpr std::array kStates = {"NOP",   "DOWN",   "INIT",
                                  "ARMED", "ACTIVE", "ACTIVE_DEFER"};
  const Attributes attributes(reply);
  const uint8_t state = attributes.U8(RDMA_NLDEV_ATTR_PORT_STATE);
  return RdmaPortStatus{
      .state = kStates[state < kStates.size() ? state : 0],
      .link_index = attributes.S32(RDMA_NLDEV_ATTR_NDEV_INDEX)};
}

}  // namespace drawbridge
