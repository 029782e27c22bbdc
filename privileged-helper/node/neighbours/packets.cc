#include "privileged-helper/node/neighbours/packets.h"

#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/addresses.h"
#include "inventory/netlink/message.h"

namespace drawbridge {
namespace {

constexpr size_t kIpv4Size = 4;
constexpr size_t kIpv6Size = 16;

// Where things are in an ARP packet.
constexpr size_t kArpHardwareSize = 4;
constexpr size_t kArpAddresses = 8;

// Where things are in an IPv6 packet that is a solicitation or an
// advertisement.
constexpr size_t kNextHeader = 6;
constexpr size_t kSource = 8;
constexpr size_t kDestination = 24;
constexpr size_t kIcmpType = 40;
constexpr size_t kIcmpChecksum = 42;
constexpr size_t kTarget = 48;

std::string Bytes(std::initializer_list<int> values) {
  return {values.begin(), values.end()};
}

std::string BigEndian16(size_t value) {
  return Bytes({static_cast<int>(value >> 8), static_cast<int>(value & 0xff)});
}

bool IsZero(absl::string_view bytes) {
  return bytes.find_first_not_of('\0') == absl::string_view::npos;
}

std::string ArpRequest(const Sender& sender, const std::string& source,
                       const std::string& target) {
  const std::string& own = sender.hardware_address;
  return absl::StrCat(BigEndian16(sender.hardware_type), BigEndian16(ETH_P_IP),
                      Bytes({static_cast<int>(own.size()), kIpv4Size}),
                      BigEndian16(ARPOP_REQUEST), own, source,
                      std::string(own.size(), '\0'), target);
}

std::string Icmpv6Packet(const std::string& source,
                         const std::string& destination,
                         const std::string& message) {
  std::string packet =
      absl::StrCat(Bytes({0x60, 0, 0, 0}), BigEndian16(message.size()),
                   Bytes({IPPROTO_ICMPV6, kNeighbourHopLimit}), source,
                   destination, message);
  size_t sum = message.size() + IPPROTO_ICMPV6;
  for (size_t i = kSource; i < packet.size(); i += 2)
    sum += static_cast<uint8_t>(packet[i]) << 8 |
           static_cast<uint8_t>(packet[i + 1]);
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return packet.replace(kIcmpChecksum, 2, BigEndian16(sum ^ 0xffff));
}

}  // namespace

std::string ProbePacket(const IpPrefix& address, const Sender& sender) {
  const std::string none(address.bytes.size(), '\0');
  if (address.family == AF_INET) return ArpRequest(sender, none, address.bytes);
  // The solicited-node group ends as the address does.
  const std::string group =
      ParseIpAddress("ff02::1:ff00:0").value().bytes.substr(0, 13) +
      address.bytes.substr(13);
  return Icmpv6Packet(
      none, group,
      Bytes({ND_NEIGHBOR_SOLICIT, 0, 0, 0, 0, 0, 0, 0}) + address.bytes);
}

std::string AnnouncementPacket(const IpPrefix& address, const Sender& sender) {
  if (address.family == AF_INET)
    return ArpRequest(sender, address.bytes, address.bytes);
  constexpr int kRouter = 0x80;
  constexpr int kOverride = 0x20;
  // An option fills whole units of 8 bytes. InfiniBand's has its padding first.
  const std::string& own = sender.hardware_address;
  const std::string padding((8 - (2 + own.size()) % 8) % 8, '\0');
  const std::string value =
      sender.hardware_type == ARPHRD_INFINIBAND ? padding + own : own + padding;
  return Icmpv6Packet(
      address.bytes, ParseIpAddress("ff02::1").value().bytes,
      absl::StrCat(
          Bytes({ND_NEIGHBOR_ADVERT, 0, 0, 0,
                 kOverride | (sender.is_router ? kRouter : 0), 0, 0, 0}),
          address.bytes,
          Bytes({ND_OPT_TARGET_LINKADDR,
                 static_cast<int>((2 + value.size()) / 8)}),
          value));
}

std::string EthernetGroupOf(absl::string_view ipv6_packet) {
  return absl::StrCat(Bytes({0x33, 0x33}),
                      ipv6_packet.substr(kDestination + kIpv6Size - 4, 4));
}

absl::string_view ClaimedAddress(int family, absl::string_view packet) {
  if (family == AF_INET) {
    if (packet.size() < kArpAddresses) return {};
    const size_t pair_size =
        static_cast<uint8_t>(packet[kArpHardwareSize]) + kIpv4Size;
    if (packet.size() < kArpAddresses + 2 * pair_size) return {};
    const absl::string_view source =
        packet.substr(kArpAddresses + pair_size - kIpv4Size, kIpv4Size);
    return IsZero(source)
               ? packet.substr(kArpAddresses + 2 * pair_size - kIpv4Size,
                               kIpv4Size)
               : source;
  }
  if (packet.size() < kTarget + kIpv6Size ||
      packet[kNextHeader] != IPPROTO_ICMPV6)
    return {};
  const auto type = static_cast<uint8_t>(packet[kIcmpType]);
  const bool is_probe =
      type == ND_NEIGHBOR_SOLICIT && IsZero(packet.substr(kSource, kIpv6Size));
  return is_probe || type == ND_NEIGHBOR_ADVERT
             ? packet.substr(kTarget, kIpv6Size)
             : absl::string_view();
}

std::vector<AnnouncedPrefix> AnnouncedPrefixes(absl::string_view message) {
  if (message.size() < sizeof(nd_router_advert) ||
      !absl::StartsWith(message, Bytes({ND_ROUTER_ADVERT, 0})))
    return {};
  std::vector<AnnouncedPrefix> prefixes;
  for (message.remove_prefix(sizeof(nd_router_advert)); !message.empty();) {
    const auto option = FromBytes<nd_opt_prefix_info>(message);
    const size_t size = size_t{option.nd_opt_pi_len} * 8;
    if (size == 0 || size > message.size()) return {};
    message.remove_prefix(size);
    const in6_addr& address = option.nd_opt_pi_prefix;
    const uint32_t valid = ntohl(option.nd_opt_pi_valid_time);
    const uint32_t preferred = ntohl(option.nd_opt_pi_preferred_time);
    if (option.nd_opt_pi_type != ND_OPT_PREFIX_INFORMATION ||
        size < sizeof(option) || option.nd_opt_pi_prefix_len == 0 ||
        option.nd_opt_pi_prefix_len > 128 || preferred > valid ||
        IN6_IS_ADDR_LINKLOCAL(&address) || IN6_IS_ADDR_MULTICAST(&address))
      continue;
    const int flags = option.nd_opt_pi_flags_reserved;
    prefixes.push_back(
        {.prefix = IpPrefix{AF_INET6, std::string(BytesOf(address)),
                            option.nd_opt_pi_prefix_len}
                       .Network(),
         .is_on_link = (flags & ND_OPT_PI_FLAG_ONLINK) != 0,
         .is_autonomous = (flags & ND_OPT_PI_FLAG_AUTO) != 0,
         .valid_seconds = valid,
         .preferred_seconds = preferred});
  }
  return prefixes;
}

}  // namespace drawbridge
