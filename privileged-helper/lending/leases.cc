#include "privileged-helper/lending/leases.h"

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/random/random.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/text.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/journal/journal.h"
#include "privileged-helper/netlink/link_changes.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/children.h"
#include "rules/device_parts.h"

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

v1::LinkSnapshot RoutesOfOthers(const Journal<v1::LeaseRecord>& journal,
                                const v1::LeaseRecord& own) {
  v1::LinkSnapshot away;
  journal.ForEach([&](const v1::LeaseRecord& other) {
    if (other.header().key() == own.header().key()) return;
    away.mutable_shared_routes()->MergeFrom(other.snapshot().shared_routes());
    away.mutable_route_order()->MergeFrom(other.snapshot().route_order());
    away.mutable_nexthops()->MergeFrom(other.snapshot().nexthops());
  });
  return away;
}

void SetState(Journal<v1::LeaseRecord>* journal, v1::LeaseRecord* record,
              v1::Lease::State state) {
  if (record->lease().state() != state)
    record->mutable_lease()->set_since(absl::ToUnixSeconds(absl::Now()));
  record->mutable_lease()->set_state(state);
  journal->SaveBestEffort(record);
}

void DisownReusedIds(const std::set<uint64_t>& living,
                     Journal<v1::LeaseRecord>* journal) {
  for (const std::string& key :
       journal->KeysWhere([&](const v1::LeaseRecord& record) {
         return record.lease().state() != v1::Lease::RESERVED &&
                record.namespace_id() < kFirstOwnNamespaceId &&
                !living.contains(record.lease().namespace_inode());
       })) {
    v1::LeaseRecord record = journal->Find(key).value();
    record.set_namespace_id(kNoNamespaceId);
    journal->SaveBestEffort(&record);
  }
}

bool BelongsTo(const v1::Lease& lease, uid_t uid, const v1::LeaseKey& key) {
  return lease.uid() == uid && lease.node() == key.node();
}

absl::Status LostError() {
  return absl::DataLossError(
      "the link is neither where it was lent nor back, and stays charged to "
      "its borrower");
}

absl::Status LendingParts::Hold(const v1::LeaseRecord& record,
                                const NetNamespace& borrower) const {
  // A node whose own namespace we held could never be seen to die.
  if (!record.has_node() || nodes->HasNamespace(record.namespace_id()))
    return absl::OkStatus();
  if (HasLostItsNode(record)) timer->Ring();
  return held->Hold(record.lease().id(), borrower);
}

v1::Lease NewLease(uid_t uid, const v1::LeaseKey& key,
                   const v1::NetDevice& device) {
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
