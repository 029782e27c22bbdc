#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_ANNOUNCER_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_ANNOUNCER_H_

#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/node/neighbours/wire.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// Probes for the addresses of one attached grant's links, and announces them:
// when a link has its carrier, and whenever its MAC or its addresses have
// changed. Relies on the grant's status, which must be fresh.
class Announcer {
 public:
  bool HasWork(const v1::GrantRecord& record);

  // Clears `awaits_probe` where it has probed. An AddressConflictError if an
  // address is in use.
  absl::Status Work(v1::GrantRecord* record, const NetNamespace& pod,
                    NetlinkSocket* socket, Wire* wire,
                    absl::Duration probe_time);

  // Announces the home MAC of each link that is about to go home, if it has had
  // another MAC in the pod.
  static void AnnounceReturn(const v1::GrantRecord& record,
                             const NetNamespace& pod, NetlinkSocket* socket);

 private:
  struct Announced {
    // The v1::Link as last seen, serialized.
    std::string link;
    int repeats_left = 0;
    absl::Time next = absl::InfinitePast();
  };

  bool IsDue(const v1::GrantRecord& record, int index);

  // By the device's number.
  std::map<int, Announced> announced_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_ANNOUNCER_H_
