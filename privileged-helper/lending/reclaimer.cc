#include "privileged-helper/lending/reclaimer.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "base/threads.h"
#include "glog/logging.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/lending/borrowing_nodes.h"
#include "privileged-helper/lending/child_leases.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/sweep_timer.h"
#include "privileged-helper/lending/transitions.h"
#include "privileged-helper/netlink/link_changes.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

// Half of what a node's helper waits for an answer.
constexpr absl::Duration kPatience = absl::Seconds(10);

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

// For a lease that a call is working on: all other leases would wait with us.
absl::Status ComeBackSoon(SweepTimer* timer) {
  timer->RingAt(absl::Now() + absl::Milliseconds(100));
  return absl::OkStatus();
}

// Whatever the kernel's code, it must not read as "you hold no lease".
absl::Status AsRefusal(const absl::Status& status) {
  return absl::IsNotFound(status)
             ? absl::FailedPreconditionError(status.message())
             : status;
}

}  // namespace

absl::StatusOr<std::optional<v1::LeaseRecord>> Reclaimer::ReconcileAndGet(
    v1::LeaseRecord record) const {
  const std::string key = record.header().key();
  RETURN_IF_ERROR(AsRefusal(books_.leases->Reconcile(std::move(record))));
  return books_.journal->Find(key);
}

void Reclaimer::AwaitReturn(uid_t uid, const std::string& device_id) {
  auto is_coming = [&](const v1::LeaseRecord& record) {
    const v1::Lease& lease = record.lease();
    return lease.uid() == uid && lease.device().id() == device_id &&
           lease.problem().empty() &&
           (lease.state() == v1::Lease::RESETTING ||
            lease.state() == v1::Lease::RETURNING);
  };
  const absl::Time limit = absl::Now() + kPatience;
  uint64_t seen = 0;
  while (absl::Now() < limit && changes_->Wait(&seen, limit - absl::Now()) &&
         !books_.journal->KeysWhere(is_coming).empty())
    continue;
}

bool Reclaimer::IsItsNode(const Caller& caller,
                          const v1::LeaseRecord& record) const {
  const std::optional<v1::NodeIdentity> node =
      parts_.nodes->Of(caller, record.lease().node());
  return record.lease().uid() == caller.uid && record.has_node() && node &&
         IsSameNode(*node, record.node());
}

absl::Status Reclaimer::BringHome(v1::LeaseRecord record,
                                  const NetNamespace* source,
                                  bool end_lease) const {
  const v1::Lease::State state = record.lease().state();
  if (state == v1::Lease::LOST) return LostError();
  if (state == v1::Lease::RESERVED)
    return end_lease ? books_.journal->Erase(record.header().key())
                     : absl::OkStatus();
  if (state != v1::Lease::LENT) {
    if (end_lease && record.stays_reserved()) {
      record.clear_stays_reserved();
      books_.journal->SaveBestEffort(&record);
    }
    return absl::OkStatus();
  }
  const std::shared_ptr<const NetNamespace> held =
      parts_.held->Find(record.lease());
  if (held != nullptr) source = held.get();
  if (source == nullptr || source->inode() != record.lease().namespace_inode())
    return absl::FailedPreconditionError(
        "the device was lent into another network namespace");
  record.set_stays_reserved(!end_lease);
  const std::string key = record.header().key();
  RETURN_IF_ERROR(AsRefusal(books_.leases->Fetch(std::move(record), *source)));
  auto is_lost = [&](const v1::LeaseRecord& now) {
    return now.header().key() == key && now.lease().state() == v1::Lease::LOST;
  };
  return books_.journal->KeysWhere(is_lost).empty() ? absl::OkStatus()
                                                    : LostError();
}

absl::Status Reclaimer::GiveBackChild(const Caller& caller,
                                      const v1::GiveBackRequest& request) {
  const v1::LeaseKey& key = request.key();
  const std::string own_key = ChildLeases::RecordKey(key, *caller.origin);
  // From the node itself, it means the child in whichever pod.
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
  const std::vector<std::string> keys =
      books_.child_journal->KeysWhere(is_meant);
  if (keys.empty())
    return absl::NotFoundError("you hold no lease on that child");
  absl::Status status;
  for (const std::string& one : keys) {
    auto lock = books_.child_journal->Lock(one);
    if (const std::optional<v1::LeaseRecord> record =
            books_.child_journal->Find(one);
        record && is_meant(*record))
      status.Update(books_.children->Delete(one));
  }
  return status;
}

absl::Status Reclaimer::GiveBack(const Caller& caller,
                                 const v1::GiveBackRequest& request) {
  if (request.key().has_child()) return GiveBackChild(caller, request);
  const std::string& device_id = request.key().device_id();
  {
    auto lock = books_.journal->Lock(device_id);
    std::optional<v1::LeaseRecord> record = books_.journal->Find(device_id);
    if (!record || !BelongsTo(record->lease(), caller.uid, request.key()) ||
        (!request.lease_id().empty() &&
         (request.lease_id() != record->lease().id() ||
          !IsItsNode(caller, *record))))
      return absl::NotFoundError("you hold no lease on that device");
    ASSIGN_OR_RETURN(record, ReconcileAndGet(*std::move(record)));
    if (!record) return absl::OkStatus();
    // One user's two nodes can have one name.
    if (record->lease().state() == v1::Lease::LENT &&
        record->lease().namespace_inode() != caller.origin->inode() &&
        !IsItsNode(caller, *record))
      return absl::FailedPreconditionError(
          "the device was lent into another network namespace");
    RETURN_IF_ERROR(
        BringHome(*std::move(record), caller.origin, request.end_lease()));
  }
  // So that the device is free when its claim is. A pod's end need not wait.
  if (request.end_lease()) AwaitReturn(caller.uid, device_id);
  return absl::OkStatus();
}

absl::Status Reclaimer::Revoke(const std::string& lease_id,
                               const NetNamespace& source) {
  if (const std::vector<std::string> keys =
          KeysOfLease(*books_.child_journal, lease_id);
      !keys.empty()) {
    auto lock = books_.child_journal->Lock(keys[0]);
    // Another lease may have taken the key meanwhile.
    if (KeysOfLease(*books_.child_journal, lease_id) != keys)
      return absl::OkStatus();
    LOG(INFO) << "revoking lease " << lease_id;
    return books_.children->Delete(keys[0]);
  }
  const std::vector<std::string> keys = KeysOfLease(*books_.journal, lease_id);
  if (keys.empty())
    return absl::NotFoundError(
        absl::StrCat("there is no lease ", Quoted(lease_id)));
  v1::Lease lease;
  {
    auto lock = books_.journal->Lock(keys[0]);
    std::optional<v1::LeaseRecord> record = books_.journal->Find(keys[0]);
    if (!record || record->lease().id() != lease_id) return absl::OkStatus();
    lease = record->lease();
    record->clear_stays_reserved();
    if (!lease.problem().empty()) {
      books_.journal->SaveBestEffort(&*record);
      RETURN_IF_ERROR(books_.leases->restorer()->Abandon(*std::move(record)));
    } else {
      ASSIGN_OR_RETURN(record, ReconcileAndGet(*std::move(record)));
      const bool is_out_of_reach =
          record && !BringHome(*record, &source, /*end_lease=*/true).ok();
      record = books_.journal->Find(keys[0]);
      if (is_out_of_reach && record) {
        record->clear_stays_reserved();
        RETURN_IF_ERROR(WithContext(
            books_.leases->restorer()->StartReset(&*record),
            "the link is out of reach, and stays charged to its borrower"));
      }
    }
  }
  AwaitReturn(lease.uid(), keys[0]);
  if (const std::optional<v1::LeaseRecord> left = books_.journal->Find(keys[0]);
      left && left->lease().id() == lease_id)
    return absl::FailedPreconditionError(absl::StrCat(
        "the device has left its borrower, and the lease ends once it is "
        "restored",
        left->lease().problem().empty() ? "" : ": ", left->lease().problem()));
  LOG(INFO) << "revoked " << DescribeLease(lease);
  return absl::OkStatus();
}

absl::Time Reclaimer::EndOfReservation(const v1::LeaseRecord& record) const {
  // `since` is rounded down.
  return absl::FromUnixSeconds(record.lease().since() + 1) +
         absl::Seconds(reservation_seconds_.load());
}

void Reclaimer::WatchReservation(const v1::LeaseRecord& record) {
  parts_.timer->RingAt(parts_.HasLostItsNode(record)
                           ? absl::InfinitePast()
                           : EndOfReservation(record));
}

absl::Status Reclaimer::SweepDevice(const std::string& device_id) {
  const auto lock = books_.journal->TryLock(device_id);
  if (!lock) return ComeBackSoon(parts_.timer);
  std::optional<v1::LeaseRecord> record = books_.journal->Find(device_id);
  if (!record) return absl::OkStatus();
  const bool is_orphan = parts_.HasLostItsNode(*record);
  if (!is_orphan && record->lease().state() != v1::Lease::RESERVED)
    return books_.leases->Reconcile(*std::move(record));
  if (record->lease().state() == v1::Lease::RESERVED) {
    if (!is_orphan && absl::Now() < EndOfReservation(*record)) {
      WatchReservation(*record);
      return absl::OkStatus();
    }
    LOG(INFO) << "the reservation of " << DescribeLease(record->lease())
              << (is_orphan ? " has ended with its node" : " has expired");
    return books_.journal->Erase(device_id);
  }
  ASSIGN_OR_RETURN(record, ReconcileAndGet(*std::move(record)));
  if (!record) return absl::OkStatus();
  const OrphanStep step = NextOrphanStep(
      record->lease().state(),
      {.holds_namespace = parts_.held->Find(record->lease()) != nullptr,
       .is_owed_reset = record->reset_on_return()});
  if (step == OrphanStep::kReset)
    return books_.leases->restorer()->StartReset(&*record);
  if (step == OrphanStep::kAwaitNamespaceEnd) return absl::OkStatus();
  const v1::Lease lease = record->lease();
  const absl::Status status =
      BringHome(*std::move(record), nullptr, /*end_lease=*/true);
  // The kernel returns what we cannot fetch, or it is made again.
  if (TransientError(status).ok()) parts_.held->Release(lease);
  return status;
}

absl::Status Reclaimer::SweepChild(const std::string& key) {
  const auto lock = books_.child_journal->TryLock(key);
  if (!lock) return ComeBackSoon(parts_.timer);
  ASSIGN_OR_RETURN(const std::optional<v1::LeaseRecord> record,
                   books_.children->ReconcileAndGet(key));
  return record && record->lease().state() == v1::Lease::LENT &&
                 parts_.HasLostItsNode(*record)
             ? books_.children->Delete(key)
             : absl::OkStatus();
}

void Reclaimer::Sweep() {
  auto check = [this](const absl::Status& status, const std::string& subject) {
    LogIfError(status, "check on " + subject);
    if (!status.ok()) parts_.timer->RingAt(absl::Now() + absl::Seconds(1));
  };
  absl::StatusOr<NetlinkSocket> socket = NetlinkSocket::Open();
  check(socket.status(), "the nodes");
  if (socket.ok()) parts_.nodes->ForgetTheDead(&*socket);

  auto sweep_device = [&](const std::string& key) {
    check(SweepDevice(key), key);
  };
  auto sweep_child = [&](const std::string& key) {
    check(SweepChild(key), key);
  };
  auto is_reserved = [](const v1::LeaseRecord& record) {
    return record.lease().state() == v1::Lease::RESERVED;
  };
  auto is_orphan = [this](const v1::LeaseRecord& record) {
    return record.lease().state() == v1::Lease::LENT &&
           parts_.HasLostItsNode(record);
  };
  // The quickest first.
  for (const std::string& key : books_.journal->KeysWhere(is_reserved))
    sweep_device(key);
  ForEachAtOnce(books_.child_journal->KeysWhere(is_orphan), sweep_child);
  ForEachAtOnce(books_.journal->KeysWhere(is_orphan), sweep_device);
  for (const std::string& key :
       books_.child_journal->KeysWhere(std::not_fn(is_orphan)))
    sweep_child(key);
  for (const std::string& key :
       books_.journal->KeysWhere([&](const v1::LeaseRecord& record) {
         return !is_reserved(record) && !is_orphan(record);
       }))
    sweep_device(key);
}

}  // namespace drawbridge
