#include "privileged-helper/neighbours/slaac_client.h"

#include <linux/rtnetlink.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "privileged-helper/neighbours/packets.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/link_setup.h"
#include "privileged-helper/netlink/message.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "privileged-helper/netlink/pod_routing.h"
#include "privileged-helper/netlink/socket.h"

namespace drawbridge {
namespace {

// What else has come waits for the next call, so that a flood holds nothing up.
constexpr int kMaxMessagesAtOnce = 64;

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
// sent it. The kernel has checked its sum.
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
  std::erase_if(heard_, [](const auto& entry) {
    return entry.second.expiry < absl::Now();
  });
  for (int i = 0; i < kMaxMessagesAtOnce; ++i) {
    const std::optional<std::string> message =
        Receive(listener_, routing_.index);
    if (!message) return;
    for (const AnnouncedPrefix& announced : AnnouncedPrefixes(*message)) {
      const std::string key = announced.prefix.ToString();
      if (heard_.size() < kMaxPrefixes || heard_.contains(key))
        heard_[key] = {announced,
                       absl::Now() + absl::Seconds(announced.valid_seconds)};
    }
  }
}

absl::Status SlaacClient::Apply(NetlinkSocket* socket,
                                const AnnouncedPrefix& announced,
                                const IpPrefix& link_local) const {
  if (announced.is_on_link)
    RETURN_IF_ERROR(routing_.AddAnnounced(socket, announced.prefix,
                                          announced.valid_seconds));
  if (!announced.is_autonomous || announced.prefix.length != 64)
    return absl::OkStatus();
  // The kernel has found nobody else with this identifier.
  IpPrefix address = announced.prefix;
  address.bytes.replace(8, 8, link_local.bytes, 8);
  RETURN_IF_ERROR(routing_.CheckUnasked(address));
  if (announced.valid_seconds == 0) {
    RemoveAddress(socket, routing_.index, address).IgnoreError();
    return absl::OkStatus();
  }
  return AddAddress(socket, routing_.index,
                    {.local = address,
                     .has_subnet_route = false,
                     .seconds = announced.valid_seconds,
                     .preferred_seconds = announced.preferred_seconds});
}

absl::Status SlaacClient::Work(NetlinkSocket* socket) {
  Listen();
  if (std::ranges::all_of(
          heard_, [](const auto& entry) { return entry.second.is_applied; }))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<IpPrefix> link_local,
                   UsableIpv6Addresses(socket, routing_.index, RT_SCOPE_LINK));
  if (link_local.empty()) return absl::OkStatus();
  absl::Status status;
  for (auto& [key, heard] : heard_) {
    // The kernel lists the oldest last.
    if (!std::exchange(heard.is_applied, true))
      status.Update(Apply(socket, heard.announced, link_local.back()));
  }
  return status;
}

}  // namespace drawbridge
