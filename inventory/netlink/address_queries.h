#ifndef DRAWBRIDGE_INVENTORY_NETLINK_ADDRESS_QUERIES_H_
#define DRAWBRIDGE_INVENTORY_NETLINK_ADDRESS_QUERIES_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/addresses.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {

// Fills in the global addresses of `links`. A tentative address may turn out to
// be another machine's.
absl::Status FillInAddresses(NetlinkSocket* socket,
                             std::vector<v1::Link>* links,
                             bool with_tentative = true);

struct Ipv6Address {
  IpPrefix address;
  // The kernel is still probing for the address, or has found it in use.
  bool is_tentative = false;
  uint32_t seconds_left = 0;
};

// A link's addresses that have the RT_SCOPE_* value `scope`, the oldest last.
absl::StatusOr<std::vector<Ipv6Address>> Ipv6AddressesOf(NetlinkSocket* socket,
                                                         int index, int scope);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_NETLINK_ADDRESS_QUERIES_H_
