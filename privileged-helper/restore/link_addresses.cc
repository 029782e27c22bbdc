#include "privileged-helper/restore/link_addresses.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/failures.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

constexpr uint32_t kForever = 0xffffffff;

absl::Status RestoreAddress(NetlinkSocket* socket, int index,
                            const std::string& payload, uint32_t seconds_away,
                            bool skip_probe) {
  auto header = FromBytes<ifaddrmsg>(payload);
  const Attributes attributes = Attributes::After<ifaddrmsg>(payload);
  auto lifetimes = FromBytes<ifa_cacheinfo>(attributes.Bytes(IFA_CACHEINFO));
  for (uint32_t* left : {&lifetimes.ifa_prefered, &lifetimes.ifa_valid}) {
    if (*left != kForever) *left -= std::min(*left, seconds_away);
  }
  const bool is_v6 = header.ifa_family == AF_INET6;
  if (lifetimes.ifa_valid == 0 ||
      (is_v6 && (header.ifa_flags & IFA_F_TEMPORARY) != 0))
    return absl::OkStatus();

  header.ifa_index = index;
  NetlinkRequest request(RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE,
                         std::string(BytesOf(header)) +
                             attributes.Without({IFA_CACHEINFO, IFA_FLAGS}));
  request.Put(IFA_CACHEINFO, BytesOf(lifetimes))
      .PutU32(IFA_FLAGS, attributes.U32(IFA_FLAGS) |
                             (is_v6 && skip_probe ? IFA_F_NODAD : 0));
  return WithContext(socket->Change(request), "an address");
}

absl::StatusOr<std::vector<std::string>> AddressesOf(NetlinkSocket* socket,
                                                     int index) {
  return socket->Dump(
      RTM_GETADDR, BytesOf(ifaddrmsg{}), [&](absl::string_view payload) {
        return std::cmp_equal(FromBytes<ifaddrmsg>(payload).ifa_index, index);
      });
}

// A link that comes up gets a link-local address from the kernel, which need
// not be the one that it had.
absl::Status RemoveNewLinkLocal(NetlinkSocket* socket, int index,
                                const v1::LinkSnapshot& snapshot) {
  auto link_local = [](const std::string& payload) {
    const auto header = FromBytes<ifaddrmsg>(payload);
    return header.ifa_family == AF_INET6 && header.ifa_scope == RT_SCOPE_LINK
               ? Attributes::After<ifaddrmsg>(payload).Bytes(IFA_ADDRESS)
               : "";
  };
  std::set<absl::string_view> had = {""};
  for (const std::string& payload : snapshot.addresses())
    had.insert(link_local(payload));
  if (had.size() == 1) return absl::OkStatus();
  // Asking for the link makes the kernel act on a pending change of carrier.
  RETURN_IF_ERROR(GetLink(socket, index).status());
  ASSIGN_OR_RETURN(const std::vector<std::string> addresses,
                   AddressesOf(socket, index));
  for (const std::string& payload : addresses) {
    if (!had.contains(link_local(payload)))
      RETURN_IF_ERROR(socket->Change(NetlinkRequest(RTM_DELADDR, 0, payload)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SnapshotAddresses(NetlinkSocket* socket, int index,
                               v1::LinkSnapshot* snapshot) {
  ASSIGN_OR_RETURN(std::vector<std::string> addresses,
                   AddressesOf(socket, index));
  // The kernel lists IPv4 addresses oldest first, and IPv6 newest first.
  auto v6 =
      std::ranges::stable_partition(addresses, [](const std::string& payload) {
        return FromBytes<ifaddrmsg>(payload).ifa_family == AF_INET;
      });
  std::ranges::reverse(v6);
  snapshot->mutable_addresses()->Assign(addresses.begin(), addresses.end());
  return absl::OkStatus();
}

void RestoreAddresses(NetlinkSocket* socket, int index,
                      const v1::LinkSnapshot& snapshot, AddressPass pass,
                      Failures* failures) {
  const auto seconds_away = static_cast<uint32_t>(std::max<int64_t>(
      0, absl::ToUnixSeconds(absl::Now()) - snapshot.taken_at()));
  if (pass == AddressPass::kFinal)
    failures->Add(RemoveNewLinkLocal(socket, index, snapshot));
  for (const std::string& payload : snapshot.addresses()) {
    if (pass == AddressPass::kLinkScope &&
        FromBytes<ifaddrmsg>(payload).ifa_scope != RT_SCOPE_LINK)
      continue;
    const absl::Status status = RestoreAddress(
        socket, index, payload, seconds_away, pass != AddressPass::kFinal);
    if (pass == AddressPass::kFinal) failures->Add(status);
  }
}

absl::Status RemoveIpv4Addresses(NetlinkSocket* socket, int index) {
  ASSIGN_OR_RETURN(const std::vector<std::string> addresses,
                   AddressesOf(socket, index));
  for (const std::string& payload : addresses) {
    // A secondary address may have gone with its primary.
    if (FromBytes<ifaddrmsg>(payload).ifa_family == AF_INET)
      socket->Change(NetlinkRequest(RTM_DELADDR, 0, payload)).IgnoreError();
  }
  return absl::OkStatus();
}

}  // namespace drawbridge
