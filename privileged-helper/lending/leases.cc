#include "privileged-helper/lending/leases.h"

#include <cstdint>
#include <string>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/children.h"
#include "base/device_parts.h"
#include "base/text.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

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
