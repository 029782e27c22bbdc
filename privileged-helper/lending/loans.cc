#include "privileged-helper/lending/loans.h"

#include <linux/rtnetlink.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/unique_fd.h"
#include "glog/logging.h"
#include "privileged-helper/discovery/survey_facts.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/netlink/ebpf_programs.h"
#include "privileged-helper/netlink/link_changes.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/link_snapshot.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "privileged-helper/netlink/rdma.h"
#include "privileged-helper/netlink/socket.h"
#include "privileged-helper/netlink/virtual_functions.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {
namespace {

constexpr int kLoopbackIndex = 1;

// A link comes home under this name, which nothing else has, until restored.
std::string TransitName(const v1::Lease& lease) { return "dbr" + lease.id(); }

// NotFound unless the link is in the borrower's namespace.
absl::StatusOr<v1::Link> FindAtBorrower(NetlinkSocket* socket,
                                        const v1::LeaseRecord& record) {
  const v1::Lease& lease = record.lease();
  if (record.lent_name().empty())
    return absl::NotFoundError("no link was lent");
  absl::StatusOr<v1::Link> link = GetLentLink(socket, record);
  if (absl::IsInvalidArgument(link.status()))
    return absl::NotFoundError("the namespace has died");
  RETURN_IF_ERROR(link.status());
  // A borrower can put a link of their own at that index, but cannot make one
  // that passes for hardware.
  const bool is_ipoib_child =
      link->kind() == "ipoib" &&
      (link->lower_index() != 0 || link->leads_elsewhere());
  if (link->kind() != lease.device().link().kind() ||
      (is_ipoib_child && !lease.device().hardware_path().empty())) {
    return absl::NotFoundError("another link has taken its place");
  }
  return link;
}

// Whether the lease's RDMA device is in the namespace of `socket`.
absl::StatusOr<bool> HasRdmaDevice(NetlinkSocket* socket,
                                   const v1::LeaseRecord& record) {
  ASSIGN_OR_RETURN(const auto indexes, ListRdmaDevices(socket));
  return std::ranges::any_of(indexes, [&](const auto& entry) {
    return entry.second == record.rdma_index();
  });
}

// Newer kernels remake an IPoIB link beside its RDMA device, under a new name.
absl::Status NameRemadeLink(const v1::LeaseRecord& record,
                            const NetNamespace& target) {
  // The address ends in the port's GUID, and only its start can change.
  const std::string& old_mac = record.lease().device().link().mac();
  const std::string guid = old_mac.substr(
      old_mac.size() -
      std::min(old_mac.size(), sizeof("00:00:00:00:00:00:00:00")));
  ASSIGN_OR_RETURN(NetlinkSocket socket, target.OpenNetlink());
  ASSIGN_OR_RETURN(const std::vector<v1::Link> links, ListLinks(&socket));
  auto link = std::ranges::find_if(links, [&](const v1::Link& one) {
    return one.kind() == "ipoib" && one.mac().ends_with(guid);
  });
  if (link == links.end())
    return absl::NotFoundError("the IPoIB link has not been made again");
  return socket.Change(LinkRequest(RTM_SETLINK, link->index())
                           .PutText(IFLA_IFNAME, record.lent_name()));
}

}  // namespace

bool IsReturnedDevice(const v1::Lease& lease, const v1::Device& device) {
  return device.has_link() &&
         (device.link().name() == TransitName(lease) ||
          (!device.hardware_path().empty() &&
           device.hardware_path() == lease.device().hardware_path()));
}

void Loans::SetHeldPrograms(const v1::LeaseRecord& record,
                            std::vector<UniqueFd> programs) {
  absl::MutexLock lock(&mutex_);
  held_programs_.erase(record.header().key());
  if (!programs.empty())
    held_programs_[record.header().key()] = std::move(programs);
}

void Loans::PutBack(NetlinkSocket* socket, int index,
                    const v1::LeaseRecord& record) {
  absl::Status status =
      record.has_vf() ? WriteVfState(socket, record.vf()) : absl::OkStatus();
  status.Update(RestoreSnapshot(socket, index, record.snapshot(), sysctls_));
  LogIfError(status, absl::StrCat("not all of ", DescribeLease(record.lease()),
                                  " could be restored"));
  SetHeldPrograms(record, {});
}

void Loans::SetState(v1::LeaseRecord* record, v1::Lease::State state) {
  if (record->lease().state() == state) return;
  record->mutable_lease()->set_state(state);
  record->mutable_lease()->set_since(absl::ToUnixSeconds(absl::Now()));
  journal_->Note(record);
}

absl::Status Loans::Prepare(NetlinkSocket* socket, const NetNamespace& target,
                            const v1::LendRequest& request,
                            const v1::VfSettings& vf, v1::LeaseRecord* record) {
  const v1::Device& device = record->lease().device();
  ASSIGN_OR_RETURN(const int namespace_id, AssignNamespaceId(socket, target));
  record->set_namespace_id(namespace_id);
  record->set_lent_name(request.link_name());
  if (!request.link_name().empty() &&
      GetLinkByName(socket, request.link_name(), namespace_id).ok()) {
    return absl::AlreadyExistsError(
        absl::StrCat("there is already a link named ", request.link_name()));
  }
  // An IPoIB link is wiped by its RDMA device's move, even if it is not lent.
  if (!request.link_name().empty() || device.link().kind() == "ipoib") {
    ASSIGN_OR_RETURN(const v1::Link current,
                     GetLink(socket, device.link().index()));
    if (current.name() != device.link().name())
      return absl::AbortedError("the link has just been renamed");
    ASSIGN_OR_RETURN(*record->mutable_snapshot(),
                     TakeSnapshot(socket, current.index(), sysctls_));
    SetHeldPrograms(*record, HoldPrograms(record->snapshot()));
  }
  if (request.with_rdma()) {
    ASSIGN_OR_RETURN(NetlinkSocket rdma, NetlinkSocket::Open(NETLINK_RDMA));
    ASSIGN_OR_RETURN(const auto indexes, ListRdmaDevices(&rdma));
    if (!indexes.contains(device.rdma().name()))
      return absl::AbortedError("the RDMA device has just been renamed");
    record->set_rdma_index(indexes.at(device.rdma().name()));
  }
  ASSIGN_OR_RETURN(
      const std::optional<v1::VfState> before,
      ReadVfState(socket, monitor_->sysfs(), device.pci_address(), vf));
  record->clear_vf();
  if (before) *record->mutable_vf() = *before;
  if (device.resettable())
    record->set_pci_driver(monitor_->sysfs().LinkTargetName(
        PciPath(device.pci_address(), "driver")));
  if (request.link_name().empty()) record->set_reset_on_return(false);
  record->mutable_lease()->set_namespace_inode(target.inode());
  record->mutable_lease()->clear_lent_index();
  record->mutable_lease()->set_state(v1::Lease::LENDING);
  return journal_->Save(record);
}

absl::Status Loans::SendLink(NetlinkSocket* socket,
                             const v1::LeaseRecord& record,
                             const NetNamespace& target) {
  std::optional<v1::Link> link = record.lease().device().link();
  if (record.has_rdma_index() && link->kind() == "ipoib") {
    RETURN_IF_ERROR(monitor_->Refresh());
    link = FindAtHome(record);
    if (!link) return NameRemadeLink(record, target);
  }
  return WithContext(
      MoveLink(socket, link->index(), target, record.lent_name()),
      "move the link");
}

absl::Status Loans::Send(v1::LeaseRecord record, const NetNamespace& target,
                         const v1::LendRequest& request,
                         const v1::VfSettings& vf) {
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  RETURN_IF_ERROR(Prepare(&socket, target, request, vf, &record));
  const int index = record.lease().device().link().index();
  absl::Status moved =
      record.has_vf() ? WriteVfState(&socket, WithVfSettings(record.vf(), vf))
                      : absl::OkStatus();
  if (moved.ok() && request.without_ebpf() && !request.link_name().empty())
    moved =
        WithContext(RemovePrograms(&socket, index), "remove the eBPF programs");
  if (moved.ok() && request.with_rdma()) {
    ASSIGN_OR_RETURN(NetlinkSocket rdma, NetlinkSocket::Open(NETLINK_RDMA));
    moved = MoveRdmaDevice(&rdma, record.rdma_index(), target);
  }
  if (moved.ok() && !request.link_name().empty())
    moved = SendLink(&socket, record, target);
  if (!moved.ok() && !request.with_rdma() && GetLink(&socket, index).ok()) {
    PutBack(&socket, index, record);
    SetState(&record, v1::Lease::RESERVED);
    return moved;
  }
  LOG_IF(INFO, moved.ok()) << "lent " << DescribeLease(record.lease())
                           << " to node " << record.lease().node();
  moved.Update(Reconcile(std::move(record)));
  return moved;
}

absl::Status Loans::Fetch(v1::LeaseRecord record, const NetNamespace& source) {
  if (source.inode() != record.lease().namespace_inode())
    return absl::FailedPreconditionError(
        "the device was lent into another network namespace");
  ASSIGN_OR_RETURN(const NetNamespace home,
                   NetNamespace::Open(kOwnNetNamespace));
  SetState(&record, v1::Lease::RETURNING);
  // First, since it may take the link with it.
  if (record.has_rdma_index()) {
    ASSIGN_OR_RETURN(NetlinkSocket rdma, source.OpenNetlink(NETLINK_RDMA));
    ASSIGN_OR_RETURN(const bool is_there, HasRdmaDevice(&rdma, record));
    if (is_there)
      RETURN_IF_ERROR(source.Inside(
          [&] { return MoveRdmaDevice(&rdma, record.rdma_index(), home); }));
    record.clear_rdma_index();
    journal_->Note(&record);
  }
  ASSIGN_OR_RETURN(NetlinkSocket here, NetlinkSocket::Open());
  const absl::StatusOr<v1::Link> link = FindAtBorrower(&here, record);
  if (!link.ok())
    return absl::IsNotFound(link.status()) ? absl::OkStatus() : link.status();
  ASSIGN_OR_RETURN(NetlinkSocket there, source.OpenNetlink());
  return WithContext(
      MoveLink(&there, link->index(), home, TransitName(record.lease()),
               record.lease().device().link().index()),
      "move the link back");
}

absl::Status Loans::Reset(v1::LeaseRecord* record) {
  const Sysfs& sysfs = monitor_->sysfs();
  const std::string& address = record->lease().device().pci_address();
  if (record->pci_driver().empty())
    return absl::FailedPreconditionError("the device cannot be reset");
  // Set first, so that a restart binds a function that a kill has left unbound.
  record->set_reset_on_return(true);
  record->clear_rdma_index();
  journal_->Note(record);
  if (!sysfs.LinkTargetName(PciPath(address, "driver")).empty())
    RETURN_IF_ERROR(
        WriteValue(sysfs.Path(PciPath(address, "driver/unbind")), address));
  RETURN_IF_ERROR(
      WriteValue(sysfs.Path(absl::StrCat("bus/pci/drivers/",
                                         record->pci_driver(), "/bind")),
                 address));
  record->set_reset_on_return(false);
  journal_->Note(record);
  return monitor_->Refresh();
}

absl::Status Loans::Reconcile(v1::LeaseRecord record) {
  if (record.lease().state() == v1::Lease::RESERVED) return absl::OkStatus();
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  const absl::StatusOr<v1::Link> away = FindAtBorrower(&socket, record);
  if (away.ok()) {
    record.mutable_lease()->set_lent_index(away->index());
    SetState(&record, v1::Lease::LENT);
    return absl::OkStatus();
  }
  if (!absl::IsNotFound(away.status())) return away.status();

  const absl::Status loopback =
      GetLink(&socket, kLoopbackIndex, record.namespace_id()).status();
  RETURN_IF_ERROR(PassingFailure(loopback));
  const bool namespace_lives = loopback.ok();
  // A borrower cannot move an RDMA device on, and a dead namespace returns it.
  if (record.has_rdma_index() && namespace_lives) {
    ASSIGN_OR_RETURN(NetlinkSocket rdma, NetlinkSocket::Open(NETLINK_RDMA));
    ASSIGN_OR_RETURN(const bool is_home, HasRdmaDevice(&rdma, record));
    if (!is_home) {
      SetState(&record, v1::Lease::LENT);
      return absl::OkStatus();
    }
  }
  if (!record.has_snapshot()) {
    if (record.has_vf())
      LogIfError(WriteVfState(&socket, record.vf()),
                 DescribeLease(record.lease()));
    return Finish(std::move(record));
  }

  // One that is lost is looked for at each sweep, so events must do.
  if (record.lease().state() != v1::Lease::LOST)
    RETURN_IF_ERROR(monitor_->Refresh());
  std::optional<v1::Link> home = FindAtHome(record);
  // What a borrower stacked on the link would outlive the loan, unseen. A
  // function without a driver is one whose reset was cut short.
  const std::string& address = record.lease().device().pci_address();
  const bool is_unbound =
      !record.pci_driver().empty() &&
      !monitor_->sysfs().Resolve(PciPath(address)).empty() &&
      monitor_->sysfs().LinkTargetName(PciPath(address, "driver")).empty();
  if (record.reset_on_return() && (home || is_unbound)) {
    RETURN_IF_ERROR(Reset(&record));
    home = FindAtHome(record);
  }
  if (!home) return GiveUpOn(std::move(record), namespace_lives);
  PutBack(&socket, home->index(), record);
  return Finish(std::move(record));
}

std::optional<v1::Link> Loans::FindAtHome(const v1::LeaseRecord& record) const {
  const v1::Lease& lease = record.lease();
  // In these two states a kill can have left a virtual link under its own name.
  const bool was_moving = lease.state() == v1::Lease::LENDING ||
                          lease.state() == v1::Lease::RETURNING;
  std::optional<v1::Link> same_name;
  for (const v1::Device& device : monitor_->devices()) {
    if (IsReturnedDevice(lease, device)) return device.link();
    if (was_moving && device.hardware_path().empty() &&
        device.id() == lease.device().id())
      same_name = device.link();
  }
  return same_name;
}

absl::Status Loans::Finish(v1::LeaseRecord record) {
  RETURN_IF_ERROR(monitor_->Refresh());
  LOG(INFO) << "returned " << DescribeLease(record.lease());
  // A device that came home by itself has lost its borrower.
  if (record.lease().state() != v1::Lease::RETURNING)
    return journal_->Erase(record.header().key());
  record.clear_snapshot();
  SetState(&record, v1::Lease::RESERVED);
  return absl::OkStatus();
}

absl::Status Loans::GiveUpOn(v1::LeaseRecord record, bool namespace_lives) {
  const v1::Device& device = record.lease().device();
  bool is_gone = false;
  if (device.hardware_path().empty()) {
    // A virtual link dies with its namespace, and a new one may take its name.
    is_gone = !namespace_lives || monitor_->Find(device.id());
  } else {
    is_gone = monitor_->sysfs().Resolve(HardwareFolder(device)).empty();
  }
  if (is_gone) {
    SetHeldPrograms(record, {});
    LOG(WARNING) << DescribeLease(record.lease())
                 << " no longer exists; its lease has ended";
    return journal_->Erase(record.header().key());
  }
  LOG_IF(WARNING, record.lease().state() != v1::Lease::LOST)
      << DescribeLease(record.lease())
      << " is neither where it was lent nor back";
  SetState(&record, v1::Lease::LOST);
  return absl::OkStatus();
}

}  // namespace drawbridge
