#include "privileged-helper/node/neighbours/slaac_client.h"

#include <linux/rtnetlink.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "inventory/netlink/address_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/node/neighbours/packets.h"
#include "privileged-helper/node/network/link_setup.h"
#include "privileged-helper/node/network/pod_routing.h"

namespace drawbridge {
namespace {

// The most messages or prefixes in one round, so that a flood holds nothing up.
constexpr size_t kMaxAtOnce = 64;
// Replaces an infinite lifetime, which the kernel would never shorten again.
constexpr uint32_t kLongestSeconds = 200 * 24 * 3600;
// No advertisement cuts an address's lifetime to less (RFC 4862, 5.5.3).
constexpr uint32_t kTwoHours = 2 * 3600;

absl::StatusOr<UniqueFd> OpenListener(int index) {
  UniqueFd listener(socket(AF_INET6, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK,
                           IPPROTO_ICMPV6));
  if (listener.get() < 0 && errno == EAFNOSUPPORT) return listener;
  icmp6_filter filter{};
  ICMP6_FILTER_SETBLOCKALL(&filter);
  ICMP6_FILTER_SETPASS(ND_ROUTER_ADVERT, &filter);
  const int on = 1;
  if (listener.get() < 0 ||
      setsockopt(listener.get(), SOL_SOCKET, SO_BINDTOIFINDEX, &index,
                 sizeof(index)) != 0 ||
      setsockopt(listener.get(), IPPROTO_ICMPV6, ICMP6_FILTER, &filter,
                 sizeof(filter)) != 0 ||
      setsockopt(listener.get(), IPPROTO_IPV6, IPV6_RECVHOPLIMIT, &on,
                 sizeof(on)) != 0)
    return ErrnoStatus("listen for routers");
  return listener;
}

// The next message, which is empty unless a neighbour on the link `index` has
// sent it. The kernel has verified the checksum.
std::optional<std::string> Receive(const UniqueFd& listener, int index) {
  std::string message(UINT16_MAX, '\0');
  iovec data{message.data(), message.size()};
  sockaddr_in6 from{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_name = &from,
                .msg_namelen = sizeof(from),
                .msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
  const ssize_t size = recvmsg(listener.get(), &header, 0);
  if (size < 0) return std::nullopt;
  const int hop_limit = FromBytes<int>(BytesOf(control).substr(CMSG_LEN(0)));
  const bool is_from_link = hop_limit == kNeighbourHopLimit &&
                            IN6_IS_ADDR_LINKLOCAL(&from.sin6_addr) &&
                            std::cmp_equal(from.sin6_scope_id, index);
  message.resize(is_from_link ? size : 0);
  return message;
}

}  // namespace

absl::StatusOr<SlaacClient> SlaacClient::Open(const NetNamespace& pod,
                                              PodRouting routing) {
  ASSIGN_OR_RETURN(UniqueFd listener,
                   pod.Inside([&] { return OpenListener(routing.index); }));
  return SlaacClient(std::move(listener), std::move(routing));
}

void SlaacClient::Listen() {
  for (size_t i = 0; i < kMaxAtOnce && pending_.size() < kMaxAtOnce; ++i) {
    const std::optional<std::string> message =
        Receive(listener_, routing_.index);
    if (!message) return;
    for (AnnouncedPrefix announced :
         AnnouncedPrefixes(*message) | std::views::take(kMaxAtOnce)) {
      announced.valid_seconds =
          std::min(announced.valid_seconds, kLongestSeconds);
      announced.preferred_seconds =
          std::min(announced.preferred_seconds, kLongestSeconds);
      pending_[announced.prefix.ToString()] = announced;
    }
  }
}

absl::StatusOr<uint32_t> SlaacClient::RenewAddress(
    NetlinkSocket* socket, const AnnouncedPrefix& announced,
    const IpPrefix& link_local) const {
  IpPrefix address = announced.prefix;
  address.bytes.replace(8, 8, link_local.bytes, 8);
  RETURN_IF_ERROR(routing_.CheckUnasked(address));
  ASSIGN_OR_RETURN(const std::vector<Ipv6Address> present,
                   Ipv6AddressesOf(socket, routing_.index, RT_SCOPE_UNIVERSE));
  uint32_t seconds = announced.valid_seconds;
  for (const Ipv6Address& old : present) {
    if (old.address.bytes != address.bytes) continue;
    // An address that never expires is the claim's own, and is left alone.
    if (old.seconds_left > kLongestSeconds) return 0;
    seconds = std::max(seconds, std::min(old.seconds_left, kTwoHours));
  }
  if (seconds > 0)
    RETURN_IF_ERROR(
        AddAddress(socket, routing_.index,
                   {.local = address,
                    .has_subnet_route = false,
                    .is_probed = true,
                    .seconds = seconds,
                    .preferred_seconds = announced.preferred_seconds}));
  return seconds;
}

absl::Status SlaacClient::Apply(NetlinkSocket* socket,
                                const AnnouncedPrefix& announced,
                                const IpPrefix& link_local) {
  const std::string key = announced.prefix.ToString();
  if (expiries_.size() >= kMaxPrefixes && !expiries_.contains(key))
    return absl::ResourceExhaustedError(absl::StrCat(
        key, " is left out, since the link has ", kMaxPrefixes, " prefixes"));
  uint32_t seconds = 0;
  if (announced.is_on_link) {
    ASSIGN_OR_RETURN(const bool is_added,
                     routing_.AddAnnounced(socket, announced.prefix,
                                           announced.valid_seconds));
    if (is_added) seconds = announced.valid_seconds;
  }
  absl::StatusOr<uint32_t> of_address = 0;
  if (announced.is_autonomous && announced.prefix.length == 64)
    of_address = RenewAddress(socket, announced, link_local);
  seconds = std::max(seconds, of_address.value_or(0));
  if (seconds > 0) {
    expiries_[key] = absl::Now() + absl::Seconds(seconds);
  } else if (announced.is_on_link) {
    expiries_.erase(key);
  }
  return of_address.status();
}

absl::Status SlaacClient::Work(NetlinkSocket* socket) {
  Listen();
  if (pending_.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<Ipv6Address> link_local,
                   Ipv6AddressesOf(socket, routing_.index, RT_SCOPE_LINK));
  if (link_local.empty() || link_local.back().is_tentative)
    return absl::OkStatus();
  std::erase_if(expiries_,
                [](const auto& entry) { return entry.second < absl::Now(); });
  absl::Status status;
  for (const auto& [key, announced] : std::exchange(pending_, {}))
    status.Update(Apply(socket, announced, link_local.back().address));
  return status;
}

}  // namespace drawbridge
