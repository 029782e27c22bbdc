#include "privileged-helper/lending/device_leases.h"

#include <linux/rtnetlink.h>

#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "inventory/device_facts.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/rdma.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/lending/device_moves.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/transitions.h"
#include "privileged-helper/netlink/link_changes.h"
#include "privileged-helper/restore/ebpf_programs.h"
#include "privileged-helper/restore/link_snapshot.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/device_parts.h"

namespace drawbridge {
namespace {

// Both ends of a veth can be lent, in either order.
bool IsFarEndLent(const LeaseJournal& journal, const v1::LeaseRecord& record) {
  if (record.lease().device().link().kind() != "veth") return false;
  const Attributes link =
      Attributes::After<ifinfomsg>(record.snapshot().link());
  bool is_lent = false;
  journal.ForEach([&](const v1::LeaseRecord& other) {
    is_lent |=
        other.has_snapshot() &&
        (link.Has(IFLA_LINK_NETNSID)
             ? other.namespace_id() == link.S32(IFLA_LINK_NETNSID)
             : other.lease().device().link().index() == link.S32(IFLA_LINK));
  });
  return is_lent;
}

// The device was admitted by a scan, which can be a moment old.
absl::Status CheckUnchanged(const v1::Link& scanned,
                            const v1::LinkSnapshot& now) {
  bool has_address = false;
  for (const std::string& address : now.addresses())
    has_address |= FromBytes<ifaddrmsg>(address).ifa_scope == RT_SCOPE_UNIVERSE;
  if (ParseLink(now.link()).name() != scanned.name() ||
      (has_address && scanned.addresses().empty()))
    return absl::AbortedError("the link has just been renamed or addressed");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<v1::VfState>> DeviceLeases::Prepare(
    NetlinkSocket* socket, const NetNamespace& target,
    const v1::LendRequest& request, v1::LeaseRecord* record) {
  const v1::NetDevice& device = record->lease().device();
  const bool with_link = !request.link_name().empty();
  ASSIGN_OR_RETURN(const int namespace_id, AssignNamespaceId(socket, target));
  record->set_namespace_id(namespace_id);
  record->set_lent_name(request.link_name());
  absl::MutexLock one_at_a_time(&snapshot_mutex_);
  if (with_link &&
      GetLinkByName(socket, request.link_name(), namespace_id).ok()) {
    return absl::AlreadyExistsError(
        absl::StrCat("there is already a link named ", request.link_name()));
  }
  // An IPoIB link is wiped by its RDMA device's move, even if it is not lent.
  if (with_link || device.link().kind() == "ipoib") {
    ASSIGN_OR_RETURN(*record->mutable_snapshot(),
                     TakeSnapshot(socket, device.link().index(), &sysctls_,
                                  RoutesOfOthers(*journal_, *record)));
    if (absl::Status status = CheckUnchanged(device.link(), record->snapshot());
        !status.ok()) {
      status.Update(parts_.inventory->Refresh());
      return status;
    }
  }
  record->set_far_end_was_lent(IsFarEndLent(*journal_, *record));
  if (request.with_rdma()) {
    ASSIGN_OR_RETURN(NetlinkSocket rdma, NetlinkSocket::Open(NETLINK_RDMA));
    ASSIGN_OR_RETURN(const auto indexes, ListRdmaDevices(&rdma));
    if (!indexes.contains(device.rdma().name()))
      return absl::AbortedError("the RDMA device has just been renamed");
    record->set_rdma_index(indexes.at(device.rdma().name()));
  }
  ASSIGN_OR_RETURN(std::optional<v1::VfState> function,
                   parts_.safeguards->PrepareFunction(socket, record));
  // Without the link in the lease, a reset would take that link from the host.
  if (!with_link) record->set_reset_on_return(false);
  record->mutable_lease()->set_namespace_inode(target.inode());
  record->mutable_lease()->set_state(v1::Lease::LENDING);
  record->mutable_lease()->mutable_loan()->set_start(
      absl::ToUnixSeconds(absl::Now()));
  if (with_link) NoteMac(device.link().mac(), record->mutable_lease());
  RETURN_IF_ERROR(journal_->Save(record, Spare::kOmit));
  restorer_.HoldProgramsOf(*record);
  return function;
}

absl::Status DeviceLeases::Move(NetlinkSocket* socket,
                                const v1::LeaseRecord& record,
                                const NetNamespace& target) {
  const v1::NetDevice& device = record.lease().device();
  std::optional<v1::Link> link = device.link();
  if (record.has_rdma_index()) {
    const absl::Status status = SendRdmaDevice(record, target);
    if (absl::MutexLock lock(&mutex_); absl::IsUnimplemented(status))
      immovable_rdma_.insert(device.rdma().name());
    RETURN_IF_ERROR(status);
    if (link->kind() == "ipoib") {
      RETURN_IF_ERROR(parts_.inventory->Refresh());
      link = restorer_.FindAtHome(record);
      if (!link) return PlaceRemadeLink(record, target);
    }
  }
  if (record.lent_name().empty()) return absl::OkStatus();
  absl::Status status =
      SendLink(socket, link->index(), record.lent_name(), target);
  // The name has been checked, so EINVAL is about the link.
  if (absl::MutexLock lock(&mutex_); absl::IsInvalidArgument(status))
    immovable_links_.insert(link->index());
  return status;
}

void DeviceLeases::MarkImmovable(v1::NetDevice* device) const {
  journal_->ForEach([&](const v1::LeaseRecord& record) {
    if (!device->has_link() ||
        record.lease().device().link().lower_index() != device->link().index())
      return;
    if (CanMoveLink(*device)) device->set_why_link_cannot_move(kHasUpperLinks);
    // An RDMA device's move remakes its IPoIB links.
    if (device->link().kind() == "ipoib" && CanMoveRdma(*device))
      device->mutable_rdma()->set_unusable(kHasUpperLinks);
  });
  absl::MutexLock lock(&mutex_);
  if (immovable_links_.contains(device->link().index()))
    device->set_why_link_cannot_move("the kernel does not move it");
  if (immovable_rdma_.contains(device->rdma().name()) &&
      device->rdma().exclusive())
    device->mutable_rdma()->set_unusable(kRdmaCannotMove);
}

absl::Status DeviceLeases::Send(v1::LeaseRecord record,
                                const NetNamespace& target,
                                const v1::LendRequest& request) {
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  ASSIGN_OR_RETURN(const std::optional<v1::VfState> function,
                   Prepare(&socket, target, request, &record));
  const v1::Link& link = record.lease().device().link();
  absl::Status moved = parts_.safeguards->HoldNamespace(record, target);
  if (moved.ok() && function)
    moved = parts_.safeguards->SetFunction(&socket, *function);
  if (moved.ok() && request.without_ebpf() && !request.link_name().empty())
    moved = RemovePrograms(&socket, link.index());
  if (moved.ok()) moved = Move(&socket, record, target);
  if (moved.ok()) {
    LogLoan(record.lease());
  } else {
    record.set_stays_reserved(true);
    // No borrower has touched a link that never left.
    if (GetLink(&socket, link.index()).ok()) record.set_reset_on_return(false);
  }
  moved.Update(Reconcile(std::move(record)));
  return moved;
}

absl::StatusOr<std::optional<v1::Link>> DeviceLeases::FindLent(
    NetlinkSocket* socket, const v1::LeaseRecord& record) const {
  return FindAtBorrower(
      socket, record,
      record.far_end_was_lent() || IsFarEndLent(*journal_, record));
}

absl::Status DeviceLeases::Fetch(v1::LeaseRecord record,
                                 const NetNamespace& source) {
  SetState(journal_, &record, v1::Lease::RETURNING);
  absl::Status status;
  // The RDMA device goes first, since its move may take the link with it.
  if (record.has_rdma_index()) status = FetchRdmaDevice(record, source);
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  const absl::StatusOr<std::optional<v1::Link>> link =
      FindLent(&socket, record);
  status.Update(link.status());
  if (status.ok() && link->has_value())
    status = FetchLink(record, link->value().index(), source);
  status.Update(Reconcile(std::move(record)));
  return status;
}

absl::Status DeviceLeases::Reconcile(v1::LeaseRecord record) {
  const v1::Lease::State state = record.lease().state();
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  BorrowerObservation seen;
  // A reservation has no namespace to ask about.
  if (state != v1::Lease::RESERVED) {
    ASSIGN_OR_RETURN(seen.namespace_lives,
                     NamespaceLives(&socket, record.namespace_id()));
  }
  int index = record.lease().lent_index();
  if (IsAway(state) && seen.namespace_lives) {
    ASSIGN_OR_RETURN(const std::optional<v1::Link> link,
                     FindLent(&socket, record));
    seen.has_link = link.has_value();
    if (link) {
      index = link->index();
      if (NoteMac(link->mac(), record.mutable_lease()))
        journal_->SaveBestEffort(&record);
    } else if (record.has_rdma_index()) {
      ASSIGN_OR_RETURN(const bool is_home, IsRdmaDeviceHome(record));
      seen.has_rdma_device = !is_home;
    }
  }

  const LeaseStep step = NextLeaseStep(state, seen);
  if (step == LeaseStep::kStay) return absl::OkStatus();
  if (step == LeaseStep::kComeHome)
    return restorer_.Advance(std::move(record), seen.namespace_lives);
  if (record.lease().state() == v1::Lease::LENT &&
      record.lease().lent_index() == index)
    return absl::OkStatus();
  record.mutable_lease()->set_lent_index(index);
  record.clear_stays_reserved();
  SetState(journal_, &record, v1::Lease::LENT);
  return absl::OkStatus();
}

}  // namespace drawbridge
