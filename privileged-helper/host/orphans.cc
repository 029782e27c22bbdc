#include "privileged-helper/host/orphans.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status.h"
#include "base/threads.h"
#include "glog/logging.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/host/function_resets.h"
#include "privileged-helper/lending/child_leases.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/lending/reclaimer.h"
#include "privileged-helper/lending/safeguards.h"
#include "privileged-helper/lending/transitions.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

// Most of a move or a deletion is a wait in the kernel, and those can overlap.
void ForEachAtOnce(const std::vector<std::string>& keys,
                   absl::FunctionRef<void(const std::string&)> work) {
  constexpr size_t kMaxThreads = 16;
  std::atomic<size_t> next = 0;
  auto take_keys = [&] {
    for (size_t i = 0; (i = next++) < keys.size();) work(keys[i]);
  };
  std::vector<absl::StatusOr<std::jthread>> threads;
  while (threads.size() + 1 < std::min(keys.size(), kMaxThreads))
    threads.push_back(StartThread(take_keys));
  take_keys();
}

void LogEnd(const Safeguards& safeguards, const v1::LeaseRecord& record) {
  const char* why = safeguards.WhyOrphaned(record);
  LOG_IF(INFO, why != nullptr && record.lease().state() == v1::Lease::LENT)
      << "the lease of " << DescribeLease(record.lease()) << " " << why;
}

absl::Status ReclaimDevice(const Reclaimer& reclaimer, Safeguards* safeguards,
                           FunctionResets* resets, v1::LeaseRecord before) {
  ASSIGN_OR_RETURN(std::optional<v1::LeaseRecord> record,
                   reclaimer.ReconcileAndGet(std::move(before)));
  // A node that has started again may have taken the lease over.
  if (!record || !safeguards->IsOrphan(*record)) return absl::OkStatus();
  const OrphanStep step = NextOrphanStep(
      record->lease().state(),
      {.holds_namespace = safeguards->HeldNamespace(record->lease()) != nullptr,
       .is_owed_reset = record->reset_on_return()});
  if (step == OrphanStep::kAwaitNamespaceEnd) return absl::OkStatus();
  LogEnd(*safeguards, *record);
  if (step == OrphanStep::kReset) return resets->Start(&*record);
  const v1::Lease lease = record->lease();
  const absl::Status status =
      reclaimer.BringHome(*std::move(record), nullptr, /*end_lease=*/true)
          .status();
  // If we cannot fetch the device, the kernel returns it or we remake it.
  if (OnlyIfTransient(status).ok()) safeguards->ReleaseNamespace(lease);
  return status;
}

absl::Status ReclaimChild(ChildLeases* children, const Safeguards* safeguards,
                          const v1::LeaseRecord& before) {
  const std::string& key = before.header().key();
  ASSIGN_OR_RETURN(const std::optional<v1::LeaseRecord> record,
                   children->ReconcileAndGet(key));
  if (!record || record->lease().state() != v1::Lease::LENT ||
      !safeguards->IsOrphan(*record))
    return absl::OkStatus();
  LogEnd(*safeguards, *record);
  return children->Delete(key).status();
}

}  // namespace

void ReclaimOrphans(Lender* lender, Safeguards* safeguards,
                    FunctionResets* resets) {
  const LeaseStores stores = lender->stores();
  const Reclaimer& reclaimer = *lender->reclaimer();
  auto is_orphan = [&](const v1::LeaseRecord& record) {
    return record.lease().state() != v1::Lease::RESERVED &&
           safeguards->IsOrphan(record);
  };
  ForEachAtOnce(
      stores.child_journal->KeysWhere(is_orphan), [&](const std::string& key) {
        reclaimer.SweepOne(
            stores.child_journal, key,
            std::bind_front(ReclaimChild, stores.children, safeguards));
      });
  ForEachAtOnce(
      stores.journal->KeysWhere(is_orphan), [&](const std::string& key) {
        reclaimer.SweepOne(stores.journal, key,
                           std::bind_front(ReclaimDevice, std::cref(reclaimer),
                                           safeguards, resets));
      });
}

}  // namespace drawbridge
