#include "privileged-helper/node/neighbours/wire.h"

#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <linux/rtnetlink.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/hardware_address.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/node/neighbours/address_conflict.h"
#include "privileged-helper/node/neighbours/packets.h"
#include "proto/device.pb.h"
#include "rules/children.h"

namespace drawbridge {
namespace {

// Several, since a neighbour can miss what a link sends in its first moment.
constexpr int kProbes = 3;

// A sockaddr_ll with room for InfiniBand's 20 bytes.
struct PacketAddress {
  sockaddr_ll head;
  std::array<unsigned char, 24> tail;

  char* hardware_address() {
    return reinterpret_cast<char*>(this) + offsetof(sockaddr_ll, sll_addr);
  }
};
constexpr size_t kMaxHardwareSize = 32;

uint16_t ProtocolOf(int family) {
  return htons(family == AF_INET ? ETH_P_ARP : ETH_P_IPV6);
}

absl::StatusOr<UniqueFd> OpenPacketSocket(int family) {
  UniqueFd opened(socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
                         ProtocolOf(family)));
  if (opened.get() < 0) return ErrnoStatus("open a packet socket");
  return opened;
}

// Reads one packet, if there is one.
absl::Status Receive(const UniqueFd& socket, int family,
                     const std::vector<LinkAddresses>& links,
                     const std::set<std::string>& own_macs) {
  std::array<char, 128> packet;
  PacketAddress from{};
  socklen_t from_size = sizeof(from);
  const ssize_t size = recvfrom(socket.get(), packet.data(), packet.size(), 0,
                                reinterpret_cast<sockaddr*>(&from), &from_size);
  const std::string mac = FormatHardwareAddress(
      {from.hardware_address(),
       std::min<size_t>(from.head.sll_halen, kMaxHardwareSize)});
  // Skip the pod's own packets, since Linux answers for an address on each of
  // its links; and PACKET_OTHERHOST, which comes from another VLAN.
  if (size <= 0 || own_macs.contains(mac) ||
      from.head.sll_pkttype == PACKET_OTHERHOST)
    return absl::OkStatus();
  const absl::string_view claimed =
      ClaimedAddress(family, {packet.data(), static_cast<size_t>(size)});
  for (const LinkAddresses& link : links) {
    for (const IpPrefix& address : link.addresses) {
      if (link.index == from.head.sll_ifindex && address.bytes == claimed)
        return AddressConflictError(address,
                                    mac.empty() ? "another machine" : mac);
    }
  }
  return absl::OkStatus();
}

}  // namespace

struct Wire::Port {
  int index = 0;
  Sender sender;
  std::string broadcast;
  bool is_ipvlan = false;
};

absl::StatusOr<std::optional<Wire::Port>> Wire::FindPort(NetlinkSocket* socket,
                                                         int index) {
  ASSIGN_OR_RETURN(const std::string payload, GetLinkPayload(socket, index));
  const auto header = FromBytes<ifinfomsg>(payload);
  const Attributes link = Attributes::After<ifinfomsg>(payload);
  if ((header.ifi_flags & IFF_NOARP) != 0 || !link.Has(IFLA_BROADCAST))
    return std::nullopt;
  return Port{
      .index = index,
      .sender = {header.ifi_type, std::string(link.Bytes(IFLA_ADDRESS))},
      .broadcast = std::string(link.Bytes(IFLA_BROADCAST)),
      .is_ipvlan = ParseLink(payload).kind() == kIpvlan};
}

absl::Status Wire::Send(const NetNamespace& pod, const Port& port, int family,
                        const std::string& packet) {
  if (!sockets_.contains(family)) {
    ASSIGN_OR_RETURN(UniqueFd opened,
                     pod.Inside([family] { return OpenPacketSocket(family); }));
    sockets_.emplace(family, std::move(opened));
  }
  const std::string destination =
      family == AF_INET6 && port.sender.hardware_type == ARPHRD_ETHER
          ? EthernetGroupOf(packet)
          : port.broadcast;
  PacketAddress to{.head = {.sll_family = AF_PACKET,
                            .sll_protocol = ProtocolOf(family),
                            .sll_ifindex = port.index}};
  to.head.sll_halen = destination.copy(to.hardware_address(), kMaxHardwareSize);
  // Errors are ignored: a link that is down or full may lose packets.
  sendto(sockets_.at(family).get(), packet.data(), packet.size(), 0,
         reinterpret_cast<sockaddr*>(&to), sizeof(to));
  return absl::OkStatus();
}

absl::Status Wire::Listen(const std::vector<LinkAddresses>& links,
                          const std::set<std::string>& own_macs,
                          absl::Time until) const {
  std::vector<pollfd> waiting;
  waiting.reserve(sockets_.size());
  for (const auto& [family, socket] : sockets_)
    waiting.push_back({.fd = socket.get(), .events = POLLIN});
  // A thread that was scheduled late still reads the packets that came in time.
  // This bound keeps a flood from holding it for ever.
  constexpr int kMaxLatePackets = 1000;
  for (int late = 0; late<kMaxLatePackets; late += absl::Now()> until) {
    const timespec left =
        absl::ToTimespec(std::max(until - absl::Now(), absl::ZeroDuration()));
    if (ppoll(waiting.data(), waiting.size(), &left, nullptr) == 0) break;
    for (const auto& [family, socket] : sockets_)
      RETURN_IF_ERROR(Receive(socket, family, links, own_macs));
  }
  return absl::OkStatus();
}

absl::Status Wire::Probe(const NetNamespace& pod, NetlinkSocket* socket,
                         const std::vector<LinkAddresses>& links,
                         absl::Duration time) {
  std::vector<std::pair<Port, IpPrefix>> questions;
  for (const LinkAddresses& link : links) {
    ASSIGN_OR_RETURN(std::optional<Port> port, FindPort(socket, link.index));
    if (!port) continue;
    // An ipvlan link gets only broadcasts and packets for its own addresses.
    // The answer goes to the probe's sender address, so name the broadcast
    // address.
    if (port->is_ipvlan) port->sender.hardware_address = port->broadcast;
    for (const IpPrefix& address : link.addresses)
      questions.emplace_back(*port, address);
  }
  if (questions.empty()) return absl::OkStatus();

  ASSIGN_OR_RETURN(const std::vector<v1::Link> own_links, ListLinks(socket));
  std::set<std::string> own_macs;
  for (const v1::Link& link : own_links) {
    if (!link.mac().empty()) own_macs.insert(link.mac());
  }
  for (int round = 0; round < kProbes; ++round) {
    for (const auto& [port, address] : questions)
      RETURN_IF_ERROR(
          Send(pod, port, address.family, ProbePacket(address, port.sender)));
    RETURN_IF_ERROR(Listen(links, own_macs, absl::Now() + time / kProbes));
  }
  return absl::OkStatus();
}

absl::Status Wire::Announce(const NetNamespace& pod, NetlinkSocket* socket,
                            const LinkAddresses& link, bool is_router,
                            const std::string& mac) {
  ASSIGN_OR_RETURN(std::optional<Port> port, FindPort(socket, link.index));
  if (!port) return absl::OkStatus();
  port->sender.is_router = is_router;
  port->sender.hardware_address =
      ParseHardwareAddress(mac).value_or(port->sender.hardware_address);
  for (const IpPrefix& address : link.addresses)
    RETURN_IF_ERROR(Send(pod, *port, address.family,
                         AnnouncementPacket(address, port->sender)));
  return absl::OkStatus();
}

}  // namespace drawbridge
