#include "inventory/netlink/rdma.h"

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/status.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"

namespace drawbridge {

absl::StatusOr<std::map<std::string, uint32_t>> ListRdmaDevices(
    NetlinkSocket* socket) {
  ASSIGN_OR_RETURN(const std::vector<std::string> payloads,
                   socket->Dump(RdmaMessageType(RDMA_NLDEV_CMD_GET), ""));
  std::map<std::string, uint32_t> indexes;
  for (const std::string& payload : payloads) {
    const Attributes attributes(payload);
    indexes[attributes.Text(RDMA_NLDEV_ATTR_DEV_NAME)] =
        attributes.U32(RDMA_NLDEV_ATTR_DEV_INDEX);
  }
  return indexes;
}

}  // namespace drawbridge
