#include "privileged-helper/restore/link_names.h"

#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

absl::Status ChangeAlternativeName(NetlinkSocket* socket, int type, int index,
                                   const std::string& name) {
  return WithContext(
      socket->Change(
          LinkRequest(type, index)
              .Put(IFLA_PROP_LIST | NLA_F_NESTED,
                   EncodeAttribute(IFLA_ALT_IFNAME,
                                   {name.c_str(), name.size() + 1}))),
      "the alternative name " + Printable(name));
}

}  // namespace

std::vector<std::string> AlternativeNames(absl::string_view link) {
  std::vector<std::string> names;
  for (absl::string_view name : SplitAttributes(
           Attributes::After<ifinfomsg>(link).Bytes(IFLA_PROP_LIST)))
    names.emplace_back(name.substr(0, name.find('\0')));
  return names;
}

absl::Status SetAlternativeNames(NetlinkSocket* socket, int index,
                                 const std::vector<std::string>& wanted) {
  ASSIGN_OR_RETURN(const std::string link, GetLinkPayload(socket, index));
  const std::vector<std::string> present = AlternativeNames(link);
  if (present == wanted) return absl::OkStatus();
  absl::Status status;
  for (const std::string& name : present)
    status.Update(ChangeAlternativeName(socket, RTM_DELLINKPROP, index, name));
  for (const std::string& name : wanted)
    status.Update(ChangeAlternativeName(socket, RTM_NEWLINKPROP, index, name));
  return status;
}

absl::Status RenameLink(NetlinkSocket* socket, int index,
                        const std::string& name) {
  // udev can add the name as an alternative one between the two steps.
  constexpr int kAttempts = 5;
  for (int attempt = 1;; ++attempt) {
    if (const absl::StatusOr<v1::Link> holder = GetLinkByName(socket, name);
        holder.ok()) {
      if (holder->index() != index)
        return absl::AlreadyExistsError("another link has the name " +
                                        Printable(name));
      if (holder->name() == name) return absl::OkStatus();
    }
    RETURN_IF_ERROR(SetAlternativeNames(socket, index, {}));
    const NetlinkRequest rename =
        LinkRequest(RTM_SETLINK, index).PutText(IFLA_IFNAME, name);
    absl::Status status = socket->Change(rename);
    // Before Linux 6.2, a link that is up is "busy".
    if (absl::IsUnavailable(status) &&
        socket->Change(LinkRequest(RTM_SETLINK, index, 0, IFF_UP)).ok())
      status = socket->Change(rename);
    if (!absl::IsAlreadyExists(status) || attempt == kAttempts)
      return WithContext(status, "the name " + Printable(name));
  }
}

}  // namespace drawbridge
