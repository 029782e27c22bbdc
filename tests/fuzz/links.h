#ifndef DRAWBRIDGE_TESTS_FUZZ_LINKS_H_
#define DRAWBRIDGE_TESTS_FUZZ_LINKS_H_

#include <set>
#include <string>
#include <vector>

#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"
#include "tests/kernel/process.h"

namespace drawbridge {

// Two links for the requests to have, and one that they may not.
inline void AddFuzzedLinks() {
  Shell(
      "for name in lab0 lab1 other0; do ip link add $name type veth peer name "
      "far-$name; done");
}

// What a request could have changed about each link of the socket's namespace.
inline std::set<std::string> LinkStates(NetlinkSocket* socket) {
  std::set<std::string> states;
  for (const v1::Link& link :
       ListLinks(socket).value_or(std::vector<v1::Link>())) {
    if (link.kind() != "vrf")
      states.insert(link.name() + " " + link.mac() + " " +
                    std::to_string(link.mtu()) + (link.up() ? " up" : ""));
  }
  return states;
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_TESTS_FUZZ_LINKS_H_
