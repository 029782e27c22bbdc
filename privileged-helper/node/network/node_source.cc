#include "privileged-helper/node/network/node_source.h"

#include <cstdint>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "inventory/device_inventory.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/scan_facts.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/netlink/link_changes.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/lease_states.h"
#include "rules/terms.h"

namespace drawbridge {
namespace {

// The helper is its own lender's only borrower.
constexpr uid_t kSelf = 0;

// The grant has already been checked against the node configuration.
absl::StatusOr<Terms> AdmitIfPresent(const v1::NetDevice* device,
                                     const std::vector<v1::NetDevice>&) {
  if (device == nullptr) return absl::NotFoundError("the device is gone");
  return Terms();
}

// A pod's namespace often has an id before we can give it one, and the kernel
// reuses that id, and the inode, for the next pod. So a record with such an id
// gets kNoNamespaceId, unless its inode is among the `living`.
void DisownReusedIds(const std::set<uint64_t>& living, LeaseJournal* journal) {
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

}  // namespace

NodeSource::NodeSource(ScanOptions scan, const std::string& sysctls,
                       ChangeSignal* changes)
    : changes_(changes),
      monitor_(std::move(scan), &verbs_,
               {.on_scan = [changes] { changes->Notify(); },
                .on_change = [this] { timer_.Schedule(); }}),
      lender_({&monitor_, &timer_, &no_safeguards_, sysctls,
               /*stores_reservations=*/false},
              changes) {}

absl::Status NodeSource::Start(const std::string& folder,
                               const std::set<uint64_t>& living) {
  RETURN_IF_ERROR(lender_.Open(folder));
  DisownReusedIds(living, lender_.stores().journal);
  DisownReusedIds(living, lender_.stores().child_journal);
  RETURN_IF_ERROR(monitor_.Open());
  sweeper_ = lender_.StartSweeping();
  watcher_ =
      std::jthread([this](const std::stop_token& stop) { monitor_.Run(stop); });
  return absl::OkStatus();
}

std::vector<v1::NetDevice> NodeSource::Devices(DeviceFilter wanted) const {
  std::vector<v1::NetDevice> devices;
  for (Lender::Entry& entry : lender_.Devices(wanted))
    devices.push_back(std::move(entry.device));
  return devices;
}

void NodeSource::AwaitReturn(const v1::LeaseKey& key) {
  auto is_coming = [&] {
    const std::optional<v1::Lease> lease =
        FindLease(*lender_.stores().journal, key.device_id());
    return !key.has_child() && lease && IsComingHome(*lease);
  };
  const absl::Time limit = absl::Now() + kReturnPatience;
  for (uint64_t seen = 0; absl::Now() < limit &&
                          changes_->Wait(&seen, limit - absl::Now()) &&
                          is_coming();)
    continue;
}

absl::Status NodeSource::Reserve(const v1::LeaseKey& key) {
  return lender_.Reserve({.uid = kSelf}, key, AdmitIfPresent).status();
}

absl::StatusOr<v1::Lease> NodeSource::Lend(const v1::LendRequest& request,
                                           const NetNamespace& pod) {
  AwaitReturn(request.key());
  return lender_.Lend({kSelf, &pod}, request, AdmitIfPresent);
}

absl::StatusOr<GiveBackResult> NodeSource::GiveBack(
    const v1::GiveBackRequest& request, const NetNamespace& from) {
  ASSIGN_OR_RETURN(const GiveBackResult result,
                   lender_.reclaimer()->GiveBack({kSelf, &from}, request));
  // Wait, so that the device is free when its claim is. A pod's end need not.
  if (request.end_lease()) AwaitReturn(request.key());
  return result;
}

}  // namespace drawbridge
