#include "privileged-helper/lending/leases.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/random/random.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/text.h"
#include "glog/logging.h"
#include "privileged-helper/lending/safeguards.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/children.h"
#include "rules/device_parts.h"
#include "rules/terms.h"

namespace drawbridge {
namespace {

std::string DescribeOnWire(const v1::Loan& loan) {
  return absl::StrCat(
      loan.macs().empty() ? "" : ", MAC ", absl::StrJoin(loan.macs(), " "),
      loan.vlan_id() == 0 ? "" : absl::StrCat(", VLAN ", loan.vlan_id()));
}

}  // namespace

std::vector<v1::Lease> LeasesOf(const LeaseJournal& journal) {
  std::vector<v1::Lease> leases;
  journal.ForEach(
      [&](const v1::LeaseRecord& record) { leases.push_back(record.lease()); });
  return leases;
}

std::optional<v1::Lease> FindLease(const LeaseJournal& journal,
                                   const std::string& key) {
  std::optional<v1::Lease> lease;
  journal.ForEach([&](const v1::LeaseRecord& record) {
    if (record.header().key() == key) lease = record.lease();
  });
  return lease;
}

v1::LinkSnapshot RoutesOfOthers(const LeaseJournal& journal,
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

void SetState(LeaseJournal* journal, v1::LeaseRecord* record,
              v1::Lease::State state) {
  if (record->lease().state() != state)
    record->mutable_lease()->set_since(absl::ToUnixSeconds(absl::Now()));
  record->mutable_lease()->set_state(state);
  journal->SaveBestEffort(record);
}

bool BelongsTo(const v1::Lease& lease, uid_t uid, const v1::LeaseKey& key) {
  return lease.uid() == uid && lease.node() == key.node();
}

bool IsSameNode(const v1::NodeIdentity& a, const v1::NodeIdentity& b) {
  return a.namespace_id() == b.namespace_id() && a.init_pid() == b.init_pid();
}

absl::Status LostError(bool is_child) {
  if (is_child)
    return absl::DataLossError(
        "the child is not where it was lent, and stays charged to its borrower "
        "until that namespace ends");
  return absl::DataLossError(
      "the link is neither where it was lent nor back, and stays charged to "
      "its borrower");
}

v1::Lease NewLease(uid_t uid, const v1::LeaseKey& key,
                   const v1::NetDevice& device, const Terms& terms,
                   const v1::Lease* old) {
  v1::Lease lease;
  lease.set_id(old != nullptr ? old->id()
                              : absl::StrFormat("%08x", absl::Uniform<uint32_t>(
                                                            absl::BitGen())));
  lease.set_uid(uid);
  lease.set_node(key.node());
  lease.set_since(absl::ToUnixSeconds(absl::Now()));
  lease.set_started(old != nullptr && old->started() != 0 ? old->started()
                                                          : lease.since());
  // `started` is rounded down.
  if (terms.max_lease_time != absl::InfiniteDuration())
    lease.set_expires(lease.started() + 1 +
                      absl::ToInt64Seconds(terms.max_lease_time));
  lease.set_job(terms.job);
  lease.set_job_is_assumed(terms.job_is_assumed);
  *lease.mutable_device() = device;
  if (key.has_child()) *lease.mutable_child() = key.child();
  return lease;
}

std::string DescribeLease(const v1::Lease& lease) {
  return absl::StrCat(
      lease.has_child() ? absl::StrCat(DescribeChild(lease.child()), " of ",
                                       Printable(lease.device().link().name()))
                        : KernelName(lease.device()),
      " (uid ", lease.uid(), ", lease ", lease.id(),
      lease.job().empty() ? "" : ", job ", lease.job(), ")");
}

bool NoteMac(const std::string& mac, v1::Lease* lease) {
  constexpr int kMaxMacs = 16;
  const v1::Loan& loan = lease->loan();
  if (mac.empty() || loan.macs_size() >= kMaxMacs ||
      std::ranges::count(loan.macs(), mac) > 0)
    return false;
  LOG_IF(INFO, !loan.macs().empty())
      << DescribeLease(*lease) << " now has the MAC " << mac;
  lease->mutable_loan()->add_macs(mac);
  return true;
}

void LogLoan(const v1::Lease& lease) {
  LOG(INFO) << "lent " << DescribeLease(lease) << " to node " << lease.node()
            << DescribeOnWire(lease.loan());
}

void EndLoan(const char* verb, v1::Lease lease, Safeguards* safeguards) {
  if (lease.state() == v1::Lease::RESERVED) return;
  // Version 0.1.0 kept no start.
  if (lease.loan().start() == 0) lease.mutable_loan()->set_start(lease.since());
  lease.mutable_loan()->set_end(absl::ToUnixSeconds(absl::Now()));
  LOG(INFO) << verb << " " << DescribeLease(lease) << ", lent at "
            << absl::FormatTime("%FT%TZ",
                                absl::FromUnixSeconds(lease.loan().start()),
                                absl::UTCTimeZone())
            << DescribeOnWire(lease.loan());
  safeguards->ArchiveLoan(lease);
}

}  // namespace drawbridge
