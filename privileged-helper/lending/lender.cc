#include "privileged-helper/lending/lender.h"

#include <algorithm>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/text.h"
#include "glog/logging.h"
#include "inventory/device_inventory.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/journal/record_files.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/link_identity.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/children.h"
#include "rules/device_parts.h"
#include "rules/link_name.h"
#include "rules/terms.h"

namespace drawbridge {
namespace {

constexpr char kHasChildren[] = "children of it are lent";

std::string WhyNothingMoves(const v1::NetDevice& device) {
  if (device.has_link()) return device.why_link_cannot_move();
  return device.rdma().exclusive()
             ? device.rdma().unusable()
             : "RDMA is in shared mode, so every namespace has it already";
}

// The part of a snapshot that a borrower may learn, so that a pod can keep it.
v1::LinkSnapshot Addressing(const v1::LinkSnapshot& snapshot) {
  v1::LinkSnapshot part;
  part.set_link(snapshot.link());
  *part.mutable_addresses() = snapshot.addresses();
  *part.mutable_routes() = snapshot.routes();
  part.mutable_routes()->MergeFrom(snapshot.shared_routes());
  *part.mutable_rules() = snapshot.rules();
  *part.mutable_neighbours() = snapshot.neighbours();
  return part;
}

}  // namespace

Lender::Lender(LendingParts parts, ChangeSignal* changes)
    : parts_(std::move(parts)), journal_(changes), child_journal_(changes) {}

absl::Status Lender::Open(const std::string& folder) {
  RETURN_IF_ERROR(journal_.Open(folder));
  RETURN_IF_ERROR(child_journal_.Open(folder + "-of-children"));
  // A reboot has returned and reset everything.
  auto is_void = [](const v1::LeaseRecord& record) {
    return record.header().boot_id() != CurrentBootId();
  };
  for (LeaseJournal* journal : {&journal_, &child_journal_}) {
    for (const std::string& key : journal->KeysWhere(is_void)) {
      EndLoan("a reboot has returned",
              FindLease(*journal, key).value_or(v1::Lease()),
              parts_.safeguards);
      RETURN_IF_ERROR(journal->Erase(key));
    }
  }
  return absl::OkStatus();
}

std::jthread Lender::StartSweeping() {
  reclaimer_.Sweep();
  return std::jthread([this](const std::stop_token& stop) {
    // The pause lets the call that asked for the sweep finish, and merges a
    // burst of requests.
    while (parts_.timer->Wait(stop) &&
           SleepUnlessStopped(absl::Milliseconds(25), stop))
      reclaimer_.Sweep();
  });
}

std::vector<v1::Lease> Lender::Leases() const {
  std::vector<v1::Lease> leases = LeasesOf(journal_);
  for (v1::Lease& lease : LeasesOf(child_journal_))
    leases.push_back(std::move(lease));
  return leases;
}

bool Lender::HasLeaseOf(uid_t uid) const {
  auto is_theirs = [uid](const v1::LeaseRecord& record) {
    return record.lease().uid() == uid;
  };
  return !journal_.KeysWhere(is_theirs).empty() ||
         !child_journal_.KeysWhere(is_theirs).empty();
}

std::vector<Lender::Entry> Lender::Devices(DeviceFilter wanted) const {
  // Leases first: a lease ends only after a scan shows its link restored.
  const std::vector<v1::Lease> leases = LeasesOf(journal_);
  std::map<std::string, Entry> by_id;
  for (const v1::Lease& lease : leases) {
    Entry& entry = by_id[lease.device().id()] = {lease.device(), lease.uid(),
                                                 lease.node()};
    if (lease.state() == v1::Lease::LOST)
      entry.device.set_withheld("its borrower has not returned it");
    if (!lease.problem().empty())
      entry.device.set_withheld("it is not restored yet: " + lease.problem());
  }
  for (v1::NetDevice& device : parts_.inventory->devices(wanted)) {
    // In shared mode, an RDMA port stays here while its link is away.
    if (device.has_rdma() && by_id.contains(device.id()))
      *by_id[device.id()].device.mutable_rdma() = device.rdma();
    if (std::ranges::none_of(leases, [&](const v1::Lease& lease) {
          return IsReturnedDevice(lease, device);
        })) {
      devices_.MarkImmovable(&device);
      const std::string id = device.id();
      by_id.emplace(id, Entry{.device = std::move(device)});
    }
  }
  for (const v1::Lease& child : LeasesOf(child_journal_)) {
    if (auto parent = by_id.find(child.device().id());
        parent != by_id.end() && CanMoveLink(parent->second.device))
      parent->second.device.set_why_link_cannot_move(kHasChildren);
  }
  std::vector<Entry> entries;
  entries.reserve(by_id.size());
  for (auto& [id, entry] : by_id) entries.push_back(std::move(entry));
  return entries;
}

absl::StatusOr<Lender::Parent> Lender::AdmitChild(uid_t uid,
                                                  const v1::LeaseKey& key,
                                                  const NetNamespace* target,
                                                  Admit admit) {
  const v1::Child& child = key.child();
  std::vector<v1::NetDevice> held;
  bool is_taken = false;
  for (const v1::Lease& lease : LeasesOf(child_journal_)) {
    const bool is_sibling = lease.device().id() == key.device_id();
    // A repeated request does not count its own lease, unless that is in
    // another namespace.
    if (is_sibling && BelongsTo(lease, uid, key) &&
        lease.child().number() == child.number() &&
        (target == nullptr || lease.namespace_inode() == target->inode()))
      continue;
    // A node's tunnel takes nothing from the quota of its pods' children.
    if (lease.uid() == uid && IsTunnel(lease.child()) == IsTunnel(child))
      held.push_back(lease.device());
    is_taken |= is_sibling && child.type() == kVlan &&
                lease.child().type() == kVlan &&
                lease.child().vlan_id() == child.vlan_id() &&
                !BelongsTo(lease, uid, key);
  }
  const std::vector<Entry> entries = Devices([&](const v1::NetDevice& device) {
    return device.id() == key.device_id();
  });
  auto parent =
      std::ranges::find(entries, key.device_id(),
                        [](const Entry& one) { return one.device.id(); });
  ASSIGN_OR_RETURN(
      const Terms terms,
      admit(parent == entries.end() ? nullptr : &parent->device, held));
  CHECK(parent != entries.end());
  if (parent->holder)
    return absl::ResourceExhaustedError("the link is lent whole");
  if (is_taken)
    return absl::ResourceExhaustedError(
        absl::StrCat("another node has ", DescribeChild(child)));
  if (const std::string why = WhyNoChildren(parent->device, child.type());
      !why.empty())
    return absl::FailedPreconditionError("the device can have no children: " +
                                         why);
  if (IsTunnel(child) &&
      !HoldsOneOf(parent->device.link(),
                  {ParseIpAddress(child.endpoint().address()).value()}))
    return absl::FailedPreconditionError("the link does not have the address " +
                                         child.endpoint().address());
  return Parent{parent->device, terms};
}

absl::StatusOr<v1::LeaseRecord> Lender::AdmitAndReserve(const Caller& caller,
                                                        const v1::LeaseKey& key,
                                                        Admit admit) {
  const uid_t uid = caller.uid;
  // Reconcile only the caller's own lease: nobody may trigger work on another's
  // lease, or see its errors.
  std::optional<v1::LeaseRecord> old = journal_.Find(key.device_id());
  if (old && BelongsTo(old->lease(), uid, key)) {
    ASSIGN_OR_RETURN(old, reclaimer_.ReconcileAndGet(*std::move(old)));
    if (old && old->lease().state() == v1::Lease::LOST) return LostError();
    // A change of the policy revokes nothing.
    if (old && old->lease().state() != v1::Lease::RESERVED)
      return *std::move(old);
  }
  parts_.inventory->Recheck(key.device_id());

  absl::MutexLock lock(&admission_mutex_);
  std::vector<v1::NetDevice> held;
  std::optional<v1::NetDevice> device = parts_.inventory->Find(key.device_id());
  if (old && old->lease().state() != v1::Lease::RESERVED)
    device = old->lease().device();
  for (const v1::Lease& lease : LeasesOf(journal_)) {
    if (lease.device().id() == key.device_id()) continue;
    if (lease.uid() == uid) held.push_back(lease.device());
    // The device is another lease's link, which has come home under a new name.
    if (device && IsReturnedDevice(lease, *device)) device.reset();
  }
  if (device) devices_.MarkImmovable(&*device);
  ASSIGN_OR_RETURN(const Terms terms, admit(device ? &*device : nullptr, held));
  CHECK(device.has_value());
  if (old && !BelongsTo(old->lease(), uid, key)) {
    return absl::ResourceExhaustedError(
        old->lease().uid() == uid
            ? absl::StrCat("your node ", old->lease().node(), " has the device")
            : "another user has the device");
  }
  if (std::ranges::any_of(LeasesOf(child_journal_),
                          [&](const v1::Lease& child) {
                            return child.device().id() == key.device_id();
                          }))
    return absl::ResourceExhaustedError(kHasChildren);
  if (!CanMoveLink(*device) && !CanMoveRdma(*device))
    return absl::FailedPreconditionError(
        absl::StrCat("the device cannot be lent: ", WhyNothingMoves(*device)));

  v1::LeaseRecord record;
  record.mutable_header()->set_key(key.device_id());
  record.set_reset_on_return(!terms.is_trusted);
  *record.mutable_lease() = NewLease(uid, key, terms.Apply(*device), terms,
                                     old ? &old->lease() : nullptr);
  if (old && old->has_node()) *record.mutable_node() = old->node();
  if (caller.node && !record.has_node()) *record.mutable_node() = *caller.node;
  if (!old && parts_.stores_reservations)
    RETURN_IF_ERROR(journal_.Save(&record));
  if (!old && !parts_.stores_reservations) journal_.Keep(record);
  reclaimer_.WatchReservation(record);
  return record;
}

absl::StatusOr<v1::Lease> Lender::Reserve(const Caller& caller,
                                          const v1::LeaseKey& key,
                                          Admit admit) {
  auto lock = journal_.Lock(key.device_id());
  if (key.has_child()) {
    absl::MutexLock admission(&admission_mutex_);
    RETURN_IF_ERROR(AdmitChild(caller.uid, key, nullptr, admit).status());
    return v1::Lease();
  }
  const bool is_renewal = journal_.Find(key.device_id()).has_value();
  ASSIGN_OR_RETURN(v1::LeaseRecord record, AdmitAndReserve(caller, key, admit));
  const v1::Lease::State state = record.lease().state();
  if (!is_renewal || state == v1::Lease::LENT) return record.lease();
  // A node that has restarted takes over its earlier reservation.
  if (caller.node) *record.mutable_node() = *caller.node;
  record.set_stays_reserved(state != v1::Lease::RESERVED);
  journal_.SaveBestEffort(&record);
  return record.lease();
}

absl::StatusOr<v1::Lease> Lender::Lend(const Caller& caller,
                                       const v1::LendRequest& request,
                                       Admit admit) {
  const v1::LeaseKey& key = request.key();
  const bool with_link =
      !request.link_name().empty() || !request.with_rdma() || key.has_child();
  if (with_link && !IsLinkName(request.link_name()))
    return absl::InvalidArgumentError(
        absl::StrCat(Quoted(request.link_name()), " is not a link name"));
  auto lock = journal_.Lock(key.device_id());
  if (key.has_child()) {
    absl::MutexLock admission(&admission_mutex_);
    ASSIGN_OR_RETURN(const Parent parent,
                     AdmitChild(caller.uid, key, caller.origin, admit));
    return children_.Lend(caller, request, parent.device, parent.terms);
  }
  // The first try uses a scan that can be stale. If so, it rescans and aborts.
  absl::StatusOr<v1::Lease> lease = LendWhole(caller, request, admit);
  return absl::IsAborted(lease.status()) ? LendWhole(caller, request, admit)
                                         : lease;
}

absl::StatusOr<v1::Lease> Lender::LendWhole(const Caller& caller,
                                            const v1::LendRequest& request,
                                            Admit admit) {
  const v1::LeaseKey& key = request.key();
  const bool with_link = !request.link_name().empty();
  ASSIGN_OR_RETURN(v1::LeaseRecord record, AdmitAndReserve(caller, key, admit));
  const v1::Lease lease = record.lease();
  if (lease.state() != v1::Lease::RESERVED && lease.state() != v1::Lease::LENT)
    return absl::UnavailableError(
        absl::StrCat("the device is not yet back from its last lease",
                     lease.problem().empty() ? "" : ": ", lease.problem()));
  if (request.without_ebpf() && record.reset_on_return())
    return absl::PermissionDeniedError(
        "the host's policy must say that you are trusted before its eBPF "
        "programs are removed");
  if (with_link && !CanMoveLink(lease.device()))
    return absl::FailedPreconditionError(
        "the device has no link that can be lent: " +
        lease.device().why_link_cannot_move());
  if (request.with_rdma() && !CanMoveRdma(lease.device()))
    return absl::FailedPreconditionError(
        "the device has no RDMA device that can be moved");
  if (lease.state() == v1::Lease::RESERVED)
    RETURN_IF_ERROR(devices_.Send(std::move(record), *caller.origin, request));
  absl::StatusOr<v1::Lease> lent = absl::FailedPreconditionError(
      "the device is already lent; give it back first");
  journal_.ForEach([&](const v1::LeaseRecord& now) {
    if (now.lease().id() != lease.id() ||
        now.lease().state() != v1::Lease::LENT ||
        now.lease().namespace_inode() != caller.origin->inode() ||
        (with_link && now.lease().lent_index() == 0))
      return;
    lent = now.lease();
    if (!request.without_at_home())
      *lent->mutable_at_home() = Addressing(now.snapshot());
  });
  return lent;
}

}  // namespace drawbridge
