#include "privileged-helper/restore/link_priorities.h"

#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>

#include <string>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"

namespace drawbridge {
std::string ReadDcbApplications(NetlinkSocket* socket,
                                const std::string& link) {
  const std::string reply =
      socket
          ->Get(NetlinkRequest(RTM_GETDCB, 0,
                               BytesOf(dcbmsg{.cmd = DCB_CMD_IEEE_GET}))
                    .PutText(DCB_ATTR_IFNAME, link))
          .value_or("");
  return std::string(Attributes::After<dcbmsg>(reply)
                         .Nested(DCB_ATTR_IEEE)
                         .Bytes(DCB_ATTR_IEEE_APP_TABLE));
}

NetlinkRequest DcbApplicationRequest(const std::string& link,
                                     absl::string_view entry) {
  return NetlinkRequest(RTM_SETDCB, 0, BytesOf(dcbmsg{.cmd = DCB_CMD_IEEE_SET}))
      .PutText(DCB_ATTR_IFNAME, link)
      .Put(DCB_ATTR_IEEE,
           EncodeAttribute(DCB_ATTR_IEEE_APP_TABLE,
                           EncodeAttribute(DCB_ATTR_IEEE_APP, entry)));
}

absl::Status RestoreDcbApplications(NetlinkSocket* socket,
                                    const std::string& link,
                                    const std::string& table) {
  absl::Status status;
  for (absl::string_view entry : SplitAttributes(table)) {
    // The kernel acknowledges a request also when the driver refuses it.
    socket->Change(DcbApplicationRequest(link, entry)).IgnoreError();
    if (!absl::StrContains(ReadDcbApplications(socket, link),
                           EncodeAttribute(DCB_ATTR_IEEE_APP, entry)))
      status = absl::UnknownError("an entry of its DCB application table");
  }
  return status;
}

}  // namespace drawbridge
