#include "privileged-helper/lending/reclaimer.h"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "glog/logging.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/lending/child_leases.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/netlink/link_changes.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

bool IsItsNode(const Caller& caller, const v1::LeaseRecord& record) {
  return record.lease().uid() == caller.uid && record.has_node() &&
         caller.node && IsSameNode(*caller.node, record.node());
}

absl::Status LentElsewhereError() {
  return absl::FailedPreconditionError(
      "the device was lent into another network namespace");
}

}  // namespace

absl::StatusOr<std::optional<v1::LeaseRecord>> Reclaimer::ReconcileAndGet(
    v1::LeaseRecord record) const {
  const std::string key = record.header().key();
  RETURN_IF_ERROR(stores_.devices->Reconcile(std::move(record)));
  return stores_.journal->Find(key);
}

absl::StatusOr<GiveBackResult> Reclaimer::BringHome(v1::LeaseRecord record,
                                                    const NetNamespace* source,
                                                    bool end_lease) const {
  const std::string key = record.header().key();
  const v1::Lease::State state = record.lease().state();
  if (state == v1::Lease::LOST) return GiveBackResult::kLost;
  if (state == v1::Lease::RESERVED && end_lease) {
    RETURN_IF_ERROR(stores_.journal->Erase(key));
  } else if (state == v1::Lease::LENT) {
    const std::shared_ptr<const NetNamespace> held =
        parts_.safeguards->HeldNamespace(record.lease());
    if (held != nullptr) source = held.get();
    if (source == nullptr ||
        source->inode() != record.lease().namespace_inode())
      return LentElsewhereError();
    record.set_stays_reserved(!end_lease);
    RETURN_IF_ERROR(stores_.devices->Fetch(std::move(record), *source));
  } else if (end_lease && record.stays_reserved()) {
    record.clear_stays_reserved();
    stores_.journal->SaveBestEffort(&record);
  }
  const std::optional<v1::Lease> left = FindLease(*stores_.journal, key);
  return left && left->state() == v1::Lease::LOST ? GiveBackResult::kLost
                                                  : GiveBackResult::kReturned;
}

absl::StatusOr<GiveBackResult> Reclaimer::GiveBackChild(
    const Caller& caller, const v1::GiveBackRequest& request) const {
  const v1::LeaseKey& key = request.key();
  const std::string own_key = ChildLeases::RecordKey(key, *caller.origin);
  // A request from the node's own namespace means the child in any of its pods.
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  ASSIGN_OR_RETURN(const int origin_id,
                   AssignNamespaceId(&socket, *caller.origin));
  auto is_meant = [&](const v1::LeaseRecord& record) {
    const v1::Lease& lease = record.lease();
    if (!request.lease_id().empty())
      return lease.id() == request.lease_id() && IsItsNode(caller, record);
    return record.header().key() == own_key ||
           (record.has_node() && record.node().namespace_id() == origin_id &&
            BelongsTo(lease, caller.uid, key) &&
            lease.device().id() == key.device_id() &&
            lease.child().number() == key.child().number());
  };
  GiveBackResult result = GiveBackResult::kNoLease;
  absl::Status status;
  for (const std::string& one : stores_.child_journal->KeysWhere(is_meant)) {
    auto lock = stores_.child_journal->Lock(one);
    const std::optional<v1::LeaseRecord> record =
        stores_.child_journal->Find(one);
    const absl::StatusOr<GiveBackResult> deleted =
        record && is_meant(*record) ? stores_.children->Delete(one)
                                    : GiveBackResult::kReturned;
    status.Update(deleted.status());
    if (deleted.ok() && result != GiveBackResult::kLost) result = *deleted;
  }
  RETURN_IF_ERROR(status);
  return result;
}

absl::StatusOr<GiveBackResult> Reclaimer::GiveBack(
    const Caller& caller, const v1::GiveBackRequest& request) {
  if (request.key().has_child()) return GiveBackChild(caller, request);
  auto lock = stores_.journal->Lock(request.key().device_id());
  std::optional<v1::LeaseRecord> record =
      stores_.journal->Find(request.key().device_id());
  if (!record || !BelongsTo(record->lease(), caller.uid, request.key()) ||
      (!request.lease_id().empty() &&
       (request.lease_id() != record->lease().id() ||
        !IsItsNode(caller, *record))))
    return GiveBackResult::kNoLease;
  ASSIGN_OR_RETURN(record, ReconcileAndGet(*std::move(record)));
  if (!record) return GiveBackResult::kReturned;
  // Two nodes of one user can have the same name, so the name is not enough.
  if (record->lease().state() == v1::Lease::LENT &&
      record->lease().namespace_inode() != caller.origin->inode() &&
      !IsItsNode(caller, *record))
    return LentElsewhereError();
  return BringHome(*std::move(record), caller.origin, request.end_lease());
}

absl::Time Reclaimer::EndOfReservation(const v1::LeaseRecord& record) const {
  // `since` is rounded down.
  return absl::FromUnixSeconds(record.lease().since() + 1) +
         absl::Seconds(reservation_seconds_.load());
}

void Reclaimer::WatchReservation(const v1::LeaseRecord& record) {
  parts_.timer->ScheduleAt(parts_.safeguards->IsOrphan(record)
                               ? absl::InfinitePast()
                               : EndOfReservation(record));
}

absl::Status Reclaimer::SweepDevice(v1::LeaseRecord record) {
  if (record.lease().state() != v1::Lease::RESERVED)
    return stores_.devices->Reconcile(std::move(record));
  const char* why_orphaned = parts_.safeguards->WhyOrphaned(record);
  if (why_orphaned == nullptr && absl::Now() < EndOfReservation(record)) {
    WatchReservation(record);
    return absl::OkStatus();
  }
  LOG(INFO) << "the reservation of " << DescribeLease(record.lease()) << " "
            << (why_orphaned == nullptr ? "has expired" : why_orphaned);
  return stores_.journal->Erase(record.header().key());
}

void Reclaimer::SweepOne(
    LeaseJournal* journal, const std::string& key,
    absl::FunctionRef<absl::Status(v1::LeaseRecord)> work) const {
  // If we waited for the lock, all other leases would wait with us.
  const auto lock = journal->TryLock(key);
  if (!lock) parts_.timer->ScheduleAt(absl::Now() + absl::Milliseconds(100));
  std::optional<v1::LeaseRecord> record =
      lock ? journal->Find(key) : std::nullopt;
  const absl::Status status =
      record ? work(*std::move(record)) : absl::OkStatus();
  LogIfError(status, "check on " + key);
  if (!status.ok()) parts_.timer->ScheduleAt(absl::Now() + absl::Seconds(1));
}

void Reclaimer::Sweep() {
  auto is_reserved = [](const v1::LeaseRecord& record) {
    return record.lease().state() == v1::Lease::RESERVED;
  };
  auto is_out = [&](const v1::LeaseRecord& record) {
    return !is_reserved(record) && !parts_.safeguards->IsOrphan(record);
  };
  const auto sweep_device = std::bind_front(&Reclaimer::SweepDevice, this);
  parts_.safeguards->BeginSweep();
  // Reservations first, since they are the quickest.
  for (const std::string& key : stores_.journal->KeysWhere(is_reserved))
    SweepOne(stores_.journal, key, sweep_device);
  parts_.safeguards->SweepOrphans();
  for (const std::string& key : stores_.child_journal->KeysWhere(is_out))
    SweepOne(stores_.child_journal, key, [&](const v1::LeaseRecord&) {
      return stores_.children->ReconcileAndGet(key).status();
    });
  for (const std::string& key : stores_.journal->KeysWhere(is_out))
    SweepOne(stores_.journal, key, sweep_device);
}

}  // namespace drawbridge
