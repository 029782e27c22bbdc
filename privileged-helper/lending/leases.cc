#include "privileged-helper/lending/leases.h"

#include <cstdint>
#include <string>
#include <vector>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/children.h"
#include "base/device_parts.h"
#include "base/text.h"
#include "privileged-helper/netlink/link_queries.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

std::vector<v1::Lease> LeasesOf(const Journal<v1::LeaseRecord>& journal) {
  std::vector<v1::Lease> leases;
  journal.ForEach(
      [&](const v1::LeaseRecord& record) { leases.push_back(record.lease()); });
  return leases;
}

std::vector<std::string> KeysOfLease(const Journal<v1::LeaseRecord>& journal,
                                     const std::string& lease_id) {
  return journal.KeysWhere([&](const v1::LeaseRecord& record) {
    return record.lease().id() == lease_id;
  });
}

absl::StatusOr<v1::Link> GetLentLink(NetlinkSocket* socket,
                                     const v1::LeaseRecord& record) {
  const int index = record.lease().lent_index();
  return index != 0
             ? GetLink(socket, index, record.namespace_id())
             : GetLinkByName(socket, record.lent_name(), record.namespace_id());
}

v1::Lease NewLease(uid_t uid, const v1::LeaseKey& key,
                   const v1::Device& device) {
  v1::Lease lease;
  lease.set_id(
      absl::StrFormat("%08x", absl::Uniform<uint32_t>(absl::BitGen())));
  lease.set_uid(uid);
  lease.set_node(key.node());
  lease.set_since(absl::ToUnixSeconds(absl::Now()));
  *lease.mutable_device() = device;
  if (key.has_child()) *lease.mutable_child() = key.child();
  return lease;
}

std::string DescribeLease(const v1::Lease& lease) {
  return absl::StrCat(
      lease.has_child() ? absl::StrCat(DescribeChild(lease.child()), " of ",
                                       Printable(lease.device().link().name()))
                        : KernelName(lease.device()),
      " (uid ", lease.uid(), ", lease ", lease.id(), ")");
}

}  // namespace drawbridge
