#include "privileged-helper/lending/loans.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "glog/logging.h"
#include "privileged-helper/netlink/link_changes.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/link_snapshot.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

// A link comes home under this name, which nothing else has, until restored.
std::string TransitName(const v1::Lease& lease) { return "dbr" + lease.id(); }

// NotFound if the link has left the borrower's namespace, and InvalidArgument
// if that has died.
absl::StatusOr<v1::Link> FindAtBorrower(NetlinkSocket* socket,
                                        const v1::LeaseRecord& record) {
  const v1::Lease& lease = record.lease();
  ASSIGN_OR_RETURN(
      v1::Link link,
      lease.lent_index() != 0
          ? GetLink(socket, lease.lent_index(), record.namespace_id())
          : GetLinkByName(socket, record.lent_name(), record.namespace_id()));
  // A borrower can put a link of their own at that index, but cannot make one
  // that passes for hardware.
  const bool is_stacked = link.lower_index() != 0 || link.leads_elsewhere();
  if (link.kind() != lease.device().link().kind() ||
      (is_stacked && !lease.device().hardware_path().empty())) {
    return absl::NotFoundError("another link has taken its place");
  }
  return link;
}

}  // namespace

bool IsReturnedDevice(const v1::Lease& lease, const v1::Device& device) {
  return device.hardware_path() == lease.device().hardware_path() &&
         (!device.hardware_path().empty() ||
          device.link().name() == TransitName(lease));
}

std::string DescribeLease(const v1::Lease& lease) {
  return absl::StrCat(Printable(lease.device().link().name()), " (uid ",
                      lease.uid(), ", lease ", lease.id(), ")");
}

void Loans::SetState(v1::LeaseRecord* record, v1::Lease::State state) {
  if (record->lease().state() == state) return;
  record->mutable_lease()->set_state(state);
  record->mutable_lease()->set_since(absl::ToUnixSeconds(absl::Now()));
  journal_->Note(record);
}

absl::Status Loans::Send(v1::LeaseRecord record, const NetNamespace& target,
                         const std::string& name) {
  v1::Lease* lease = record.mutable_lease();
  const v1::Link& home = lease->device().link();
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  ASSIGN_OR_RETURN(v1::Link current, GetLink(&socket, home.index()));
  if (current.name() != home.name())
    return absl::AbortedError("the link has just been renamed");
  ASSIGN_OR_RETURN(int namespace_id, AssignNamespaceId(&socket, target));
  if (GetLinkByName(&socket, name, namespace_id).ok())
    return absl::AlreadyExistsError(
        absl::StrCat("there is already a link named ", name));

  ASSIGN_OR_RETURN(*record.mutable_snapshot(),
                   TakeSnapshot(&socket, home.index(), sysctls_));
  if (lease->device().resettable())
    record.set_pci_driver(monitor_->sysfs().LinkTargetName(
        PciPath(lease->device().pci_address(), "driver")));
  record.set_lent_name(name);
  record.set_namespace_id(namespace_id);
  lease->set_namespace_inode(target.inode());
  lease->clear_lent_index();
  lease->set_state(v1::Lease::LENDING);
  RETURN_IF_ERROR(journal_->Save(&record));

  absl::Status moved = WithContext(
      MoveLink(&socket, home.index(), target, name), "move the link");
  if (!moved.ok() && GetLink(&socket, home.index()).ok()) {
    SetState(&record, v1::Lease::RESERVED);
    return moved;
  }
  LOG(INFO) << "lent " << DescribeLease(*lease) << " to node " << lease->node();
  moved.Update(Reconcile(std::move(record)));
  return moved;
}

absl::Status Loans::Fetch(v1::LeaseRecord record, const NetNamespace& source) {
  const v1::Lease& lease = record.lease();
  if (source.inode() != lease.namespace_inode())
    return absl::FailedPreconditionError(
        "the link was lent into another network namespace");
  ASSIGN_OR_RETURN(NetlinkSocket socket, source.OpenNetlink());
  ASSIGN_OR_RETURN(NetNamespace home, NetNamespace::Open(kOwnNetNamespace));
  SetState(&record, v1::Lease::RETURNING);
  return WithContext(
      MoveLink(&socket, lease.lent_index(), home, TransitName(lease),
               lease.device().link().index()),
      "move the link back");
}

absl::Status Loans::Reset(v1::LeaseRecord* record) {
  const Sysfs& sysfs = monitor_->sysfs();
  const std::string& address = record->lease().device().pci_address();
  if (record->pci_driver().empty())
    return absl::FailedPreconditionError("the device cannot be reset");
  if (!sysfs.LinkTargetName(PciPath(address, "driver")).empty())
    RETURN_IF_ERROR(
        WriteValue(sysfs.Path(PciPath(address, "driver/unbind")), address));
  RETURN_IF_ERROR(
      WriteValue(sysfs.Path(absl::StrCat("bus/pci/drivers/",
                                         record->pci_driver(), "/bind")),
                 address));
  record->set_reset_on_return(false);
  journal_->Note(record);
  return absl::OkStatus();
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
  const bool namespace_lives = absl::IsNotFound(away.status());
  if (!namespace_lives && !absl::IsInvalidArgument(away.status()))
    return away.status();

  ASSIGN_OR_RETURN(std::optional<v1::Link> home, FindAtHome(record));
  // What a borrower stacked on the link would outlive the loan, unseen. A
  // function without a driver is one whose reset was cut short.
  const std::string& address = record.lease().device().pci_address();
  const bool is_unbound =
      !record.pci_driver().empty() &&
      !monitor_->sysfs().Resolve(PciPath(address)).empty() &&
      monitor_->sysfs().LinkTargetName(PciPath(address, "driver")).empty();
  if (record.reset_on_return() && (home || is_unbound)) {
    RETURN_IF_ERROR(Reset(&record));
    ASSIGN_OR_RETURN(home, FindAtHome(record));
  }
  return home ? Restore(std::move(record), *home)
              : GiveUpOn(std::move(record), namespace_lives);
}

absl::StatusOr<std::optional<v1::Link>> Loans::FindAtHome(
    const v1::LeaseRecord& record) {
  RETURN_IF_ERROR(monitor_->Refresh());
  const v1::Lease& lease = record.lease();
  // In these two states a kill can have left a virtual link under its own name.
  const bool was_moving = lease.state() == v1::Lease::LENDING ||
                          lease.state() == v1::Lease::RETURNING;
  std::optional<v1::Link> same_name;
  for (const v1::Device& device : monitor_->devices()) {
    if (IsReturnedDevice(lease, device)) return device.link();
    if (was_moving && device.id() == lease.device().id() &&
        device.hardware_path() == lease.device().hardware_path())
      same_name = device.link();
  }
  return same_name;
}

absl::Status Loans::Restore(v1::LeaseRecord record, const v1::Link& link) {
  ASSIGN_OR_RETURN(NetlinkSocket socket, NetlinkSocket::Open());
  const std::string description = DescribeLease(record.lease());
  LogIfError(
      RestoreSnapshot(&socket, link.index(), record.snapshot(), sysctls_),
      absl::StrCat("not all of ", description, " could be restored"));
  RETURN_IF_ERROR(monitor_->Refresh());
  LOG(INFO) << "returned " << description;
  // A link that came home by itself has lost its borrower.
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
    const std::vector<v1::Device> present = monitor_->devices();
    is_gone = !namespace_lives ||
              std::ranges::find(present, device.id(), &v1::Device::id) !=
                  present.end();
  } else {
    is_gone = monitor_->sysfs()
                  .Resolve(device.hardware_path().substr(
                      0, device.hardware_path().rfind('#')))
                  .empty();
  }
  if (is_gone) {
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
