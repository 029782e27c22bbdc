#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NEIGHBOURS_SLAAC_CLIENT_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NEIGHBOURS_SLAAC_CLIENT_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/unique_fd.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/node/neighbours/packets.h"
#include "privileged-helper/node/network/pod_routing.h"

namespace drawbridge {

// Gives one link of a pod the addresses and on-link routes that routers
// announce (RFC 4862), within PodRouting's limits. The kernel would add any
// prefix, even one that takes the CNI's traffic, so it is told to add none. The
// kernel still solicits the routers.
class SlaacClient {
 public:
  // The most prefixes of one link, as in Linux.
  static constexpr size_t kMaxPrefixes = 16;

  // Hears only later advertisements, so open the client before the link is up.
  static absl::StatusOr<SlaacClient> Open(const NetNamespace& pod,
                                          PodRouting routing);

  // Applies the advertisements since the last call, with their lifetimes, and
  // does not wait. `socket` is opened in the pod.
  absl::Status Work(NetlinkSocket* socket);

 private:
  SlaacClient(UniqueFd listener, PodRouting routing)
      : listener_(std::move(listener)), routing_(std::move(routing)) {}

  void Listen();
  absl::Status Apply(NetlinkSocket* socket, const AnnouncedPrefix& announced,
                     const IpPrefix& link_local);
  // Adds or renews the address in the prefix, and returns its lifetime.
  absl::StatusOr<uint32_t> RenewAddress(NetlinkSocket* socket,
                                        const AnnouncedPrefix& announced,
                                        const IpPrefix& link_local) const;

  // Closed if the kernel lacks IPv6.
  UniqueFd listener_;
  PodRouting routing_;
  // By the prefix as text: announcements yet to be applied, and when the
  // applied ones expire.
  std::map<std::string, AnnouncedPrefix> pending_;
  std::map<std::string, absl::Time> expiries_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NEIGHBOURS_SLAAC_CLIENT_H_
