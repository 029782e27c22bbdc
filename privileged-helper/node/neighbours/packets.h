#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NEIGHBOURS_PACKETS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NEIGHBOURS_PACKETS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "base/addresses.h"

namespace drawbridge {

// The ARP and neighbour discovery packets that probe for an address and
// announce it (RFC 5227, 4861 and 4862), without their link-layer headers; and
// what routers announce.

// With any other hop limit, a packet could have come through a router, and is
// dropped.
inline constexpr int kNeighbourHopLimit = 255;

struct Sender {
  // An ARPHRD_* value.
  uint16_t hardware_type = 0;
  // In bytes, not text.
  std::string hardware_address;
  bool is_router = false;
};

// Asks who has `address`, with no source address, so that no neighbour caches
// it.
std::string ProbePacket(const IpPrefix& address, const Sender& sender);

// Has neighbours replace the hardware address that they know for `address`.
std::string AnnouncementPacket(const IpPrefix& address, const Sender& sender);

// The Ethernet multicast address for an IPv6 probe or announcement.
std::string EthernetGroupOf(absl::string_view ipv6_packet);

// The bytes of the address that a packet's sender has, or is probing for; empty
// if the packet tells of none. `packet` is ARP for AF_INET, and IPv6 otherwise.
absl::string_view ClaimedAddress(int family, absl::string_view packet);

// One Prefix Information option of a router advertisement.
struct AnnouncedPrefix {
  IpPrefix prefix;
  bool is_on_link = false;
  // Hosts may make themselves an address in the prefix.
  bool is_autonomous = false;
  uint32_t valid_seconds = 0;
  uint32_t preferred_seconds = 0;
};

// The valid prefixes of an ICMPv6 message; none unless it is a whole router
// advertisement.
std::vector<AnnouncedPrefix> AnnouncedPrefixes(absl::string_view message);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NEIGHBOURS_PACKETS_H_
