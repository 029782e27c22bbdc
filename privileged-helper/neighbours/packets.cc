#include "privileged-helper/neighbours/packets.h"

#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/addresses.h"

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
  // With any other hop limit, it could have come through a router, and is
  // dropped.
  constexpr int kHopLimit = 255;
  std::string packet = absl::StrCat(
      Bytes({0x60, 0, 0, 0}), BigEndian16(message.size()),
      Bytes({IPPROTO_ICMPV6, kHopLimit}), source, destination, message);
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

}  // namespace drawbridge
