#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NEIGHBOURS_WIRE_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NEIGHBOURS_WIRE_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/unique_fd.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"

namespace drawbridge {

// Some addresses of one of a pod's links.
struct LinkAddresses {
  int index = 0;
  std::vector<IpPrefix> addresses;
};

// Speaks to the neighbours of one pod's links, which needs CAP_NET_RAW. Links
// that have no ARP are passed over. The kernel takes some 10 ms to close a
// packet socket, so destroy this where nobody waits.
class Wire {
 public:
  // Fails with an AddressConflictError if, within `time`, anybody but the pod
  // turns out to have one of the addresses, or to be probing for it too.
  // `socket` is opened in `pod`.
  absl::Status Probe(const NetNamespace& pod, NetlinkSocket* socket,
                     const std::vector<LinkAddresses>& links,
                     absl::Duration time);

  // Tells neighbours that the addresses are at `mac`, or if that is empty, at
  // the link's own.
  absl::Status Announce(const NetNamespace& pod, NetlinkSocket* socket,
                        const LinkAddresses& link, bool is_router,
                        const std::string& mac = "");

 private:
  struct Port;

  static absl::StatusOr<std::optional<Port>> FindPort(NetlinkSocket* socket,
                                                      int index);
  absl::Status Send(const NetNamespace& pod, const Port& port, int family,
                    const std::string& packet);
  absl::Status Listen(const std::vector<LinkAddresses>& links,
                      const std::set<std::string>& own_macs,
                      absl::Time until) const;

  // Packet sockets by address family, each opened on first use.
  std::map<int, UniqueFd> sockets_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NEIGHBOURS_WIRE_H_
