#include "privileged-helper/restore/link_neighbours.h"

#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/files.h"
#include "base/hex.h"
#include "base/status.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

// NDA_FLAGS_EXT, with which the kernel resolves the entry and keeps it.
constexpr int kManagedFlags = 15;

bool IsMulticast(absl::string_view mac) {
  return !mac.empty() && (mac[0] & 1) != 0;
}

bool IsSetByHand(absl::string_view payload, absl::string_view own_mac) {
  const auto header = FromBytes<ndmsg>(payload);
  const Attributes entry = Attributes::After<ndmsg>(payload);
  const absl::string_view mac = entry.Bytes(NDA_LLADDR);
  if (header.ndm_family == AF_BRIDGE)
    return (header.ndm_state & NUD_PERMANENT) != 0 && !IsMulticast(mac);
  // The kernel's own "noarp" entries are for groups, or have the link's MAC.
  return (header.ndm_state & NUD_PERMANENT) != 0 ||
         (header.ndm_flags & (NTF_PROXY | NTF_EXT_LEARNED)) != 0 ||
         entry.Has(kManagedFlags) ||
         (header.ndm_state == NUD_NOARP && mac.size() == 6 &&
          !IsMulticast(mac) && mac != own_mac);
}

// Only dev_mcast tells a group added by hand from one that a socket has joined.
// Its columns are the index, the name, the users, the by-hand flag and the MAC.
void SnapshotGroups(int index, v1::LinkSnapshot* snapshot) {
  const ndmsg header{.ndm_family = AF_PACKET};
  const std::string table = ReadValue("/proc/thread-self/net/dev_mcast");
  for (absl::string_view line : absl::StrSplit(table, '\n')) {
    const std::vector<absl::string_view> columns =
        absl::StrSplit(line, ' ', absl::SkipEmpty());
    if (columns.size() == 5 && columns[3] == "1" &&
        columns[0] == absl::StrCat(index))
      snapshot->add_neighbours(
          absl::StrCat(BytesOf(header),
                       EncodeAttribute(NDA_LLADDR, BytesFromHex(columns[4]))));
  }
}

// An ioctl, since netlink would file a link-local group as a unicast address.
absl::Status JoinGroup(const NetlinkSocket& socket, int index,
                       absl::string_view mac) {
  ifreq request{.ifr_ifru = {.ifru_ivalue = index}};
  if (ioctl(socket.fd(), SIOCGIFNAME, &request) == 0) {
    request.ifr_hwaddr = {};
    mac.copy(request.ifr_hwaddr.sa_data, sizeof(request.ifr_hwaddr.sa_data));
    if (ioctl(socket.fd(), SIOCADDMULTI, &request) == 0)
      return absl::OkStatus();
  }
  return ErrnoStatus("a multicast address");
}

}  // namespace

absl::Status SnapshotNeighbours(NetlinkSocket* socket, int index,
                                v1::LinkSnapshot* snapshot) {
  const absl::string_view own_mac =
      Attributes::After<ifinfomsg>(snapshot->link()).Bytes(IFLA_ADDRESS);
  const ndmsg neighbours{};
  const ndmsg proxies{.ndm_flags = NTF_PROXY};
  const ifinfomsg forwarding{.ifi_family = AF_BRIDGE, .ifi_index = index};
  for (absl::string_view table :
       {BytesOf(neighbours), BytesOf(proxies), BytesOf(forwarding)}) {
    ASSIGN_OR_RETURN(const std::vector<std::string> entries,
                     socket->DumpIfSupported(
                         RTM_GETNEIGH, table, [&](absl::string_view entry) {
                           return FromBytes<ndmsg>(entry).ndm_ifindex ==
                                      index &&
                                  IsSetByHand(entry, own_mac);
                         }));
    snapshot->mutable_neighbours()->Add(entries.begin(), entries.end());
  }
  SnapshotGroups(index, snapshot);
  return absl::OkStatus();
}

void RestoreNeighbours(NetlinkSocket* socket, int index,
                       const v1::LinkSnapshot& snapshot, Failures* failures) {
  for (const std::string& payload : snapshot.neighbours()) {
    auto header = FromBytes<ndmsg>(payload);
    const Attributes entry = Attributes::After<ndmsg>(payload);
    if (header.ndm_family == AF_PACKET) {
      failures->Add(JoinGroup(*socket, index, entry.Bytes(NDA_LLADDR)));
      continue;
    }
    header.ndm_ifindex = index;
    if (entry.Has(kManagedFlags)) header.ndm_state = NUD_NONE;
    // A forwarding entry can have several destinations.
    const int flags =
        header.ndm_family == AF_BRIDGE ? NLM_F_APPEND : NLM_F_REPLACE;
    failures->Add(WithContext(
        socket->Change(NetlinkRequest(
            RTM_NEWNEIGH, NLM_F_CREATE | flags,
            absl::StrCat(
                BytesOf(header),
                entry.Without({NDA_CACHEINFO, NDA_PROBES, NDA_LINK_NETNSID})))),
        "a neighbour or forwarding entry"));
  }
}

}  // namespace drawbridge
