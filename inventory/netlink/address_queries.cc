#include "inventory/netlink/address_queries.h"

#include <linux/if_addr.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/addresses.h"
#include "base/status.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

// An address with IFA_F_NODAD is marked tentative too, for a moment.
bool IsTentative(const ifaddrmsg& header) {
  return (header.ifa_flags & (IFA_F_TENTATIVE | IFA_F_NODAD)) ==
         IFA_F_TENTATIVE;
}

// From the payload of an RTM_NEWADDR.
IpPrefix AddressOf(absl::string_view payload) {
  const auto header = FromBytes<ifaddrmsg>(payload);
  const Attributes attributes = Attributes::After<ifaddrmsg>(payload);
  // Where IFA_LOCAL is present too, IFA_ADDRESS is the far end's address.
  return {header.ifa_family,
          std::string(attributes.Bytes(
              attributes.Has(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS)),
          header.ifa_prefixlen};
}

}  // namespace

absl::Status FillInAddresses(NetlinkSocket* socket,
                             std::vector<v1::Link>* links,
                             bool with_tentative) {
  ASSIGN_OR_RETURN(std::vector<std::string> payloads,
                   socket->Dump(RTM_GETADDR, BytesOf(ifaddrmsg{})));
  std::map<uint32_t, v1::Link*> by_index;
  for (v1::Link& link : *links) by_index[link.index()] = &link;
  for (const std::string& payload : payloads) {
    const auto header = FromBytes<ifaddrmsg>(payload);
    const bool is_ip =
        header.ifa_family == AF_INET || header.ifa_family == AF_INET6;
    if (!is_ip || header.ifa_scope != RT_SCOPE_UNIVERSE ||
        !by_index.contains(header.ifa_index) ||
        (!with_tentative && IsTentative(header)))
      continue;
    by_index[header.ifa_index]->add_addresses(AddressOf(payload).ToString());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Ipv6Address>> Ipv6AddressesOf(NetlinkSocket* socket,
                                                         int index, int scope) {
  ASSIGN_OR_RETURN(
      const std::vector<std::string> payloads,
      socket->Dump(RTM_GETADDR, BytesOf(ifaddrmsg{.ifa_family = AF_INET6})));
  std::vector<Ipv6Address> addresses;
  for (const std::string& payload : payloads) {
    const auto header = FromBytes<ifaddrmsg>(payload);
    const auto times = FromBytes<ifa_cacheinfo>(
        Attributes::After<ifaddrmsg>(payload).Bytes(IFA_CACHEINFO));
    if (header.ifa_family == AF_INET6 &&
        std::cmp_equal(header.ifa_index, index) &&
        std::cmp_equal(header.ifa_scope, scope))
      addresses.push_back(
          {AddressOf(payload), IsTentative(header), times.ifa_valid});
  }
  return addresses;
}

}  // namespace drawbridge
