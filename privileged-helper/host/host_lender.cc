#include "privileged-helper/host/host_lender.h"

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/hardware_address.h"
#include "base/status.h"
#include "base/sysfs.h"
#include "base/unique_fd.h"
#include "glog/logging.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/host/borrowing_nodes.h"
#include "privileged-helper/host/function_resets.h"
#include "privileged-helper/host/virtual_functions.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/netlink/link_changes.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

HostLender::HostLender(Options options, ChangeSignal* changes)
    : options_(std::move(options)), lender_(parts_, changes) {}

absl::Status HostLender::Start(const std::string& folder,
                               std::map<std::string, UniqueFd> stored) {
  RETURN_IF_ERROR(lender_.Open(folder));
  for (const LeaseJournal* journal :
       {lender_.stores().journal, lender_.stores().child_journal}) {
    journal->ForEach([&](const v1::LeaseRecord& record) {
      if (record.has_node())
        nodes_.Remember(record.lease().uid(), record.lease().node(),
                        record.node());
    });
  }
  held_.Adopt(std::move(stored), lender_.Leases());
  sweeper_ = lender_.StartSweeping();
  return absl::OkStatus();
}

Caller HostLender::RegisterNode(const Peer& peer, const std::string& name) {
  const Caller caller{peer.uid, &peer.origin, nodes_.Register(peer, name)};
  // Let go of a node's own namespace: while we hold it, it cannot end.
  if (caller.node) held_.Release(peer.origin.inode());
  return caller;
}

void HostLender::HoldPeerNamespace(const Peer& peer) {
  options_.timer->ScheduleAt(absl::Now() + absl::Seconds(1));
  auto is_in_it = [&](const v1::LeaseRecord& record) {
    const v1::Lease& lease = record.lease();
    return lease.uid() == peer.uid && lease.state() == v1::Lease::LENT &&
           lease.namespace_inode() == peer.origin.inode() &&
           held_.Find(lease) == nullptr;
  };
  for (LeaseJournal* journal :
       {lender_.stores().journal, lender_.stores().child_journal}) {
    for (const std::string& key : journal->KeysWhere(is_in_it)) {
      auto lock = journal->Lock(key);
      std::optional<v1::LeaseRecord> record = journal->Find(key);
      absl::StatusOr<NetlinkSocket> socket = NetlinkSocket::Open();
      // A new namespace can have the inode of one that has died.
      if (!record || !is_in_it(*record) || !socket.ok() ||
          !NamespaceLives(&*socket, record->namespace_id()).value_or(false))
        continue;
      if (const auto node = nodes_.Of(peer, record->lease().node());
          node && !record->has_node()) {
        *record->mutable_node() = *node;
        journal->SaveBestEffort(&*record);
      }
      LogIfError(HoldNamespace(*record, peer.origin),
                 DescribeLease(record->lease()));
    }
  }
}

absl::Status HostLender::HoldNamespace(const v1::LeaseRecord& record,
                                       const NetNamespace& borrower) {
  // Hold only for a known node, whose death makes us let go. Never hold a
  // node's own namespace, or the node could not be seen to die.
  if (!record.has_node() || nodes_.HasNamespace(record.namespace_id()))
    return absl::OkStatus();
  if (IsOrphan(record)) options_.timer->Schedule();
  return held_.Hold(record.lease().id(), borrower);
}

const char* HostLender::WhyOrphaned(const v1::LeaseRecord& record) const {
  const v1::Lease& lease = record.lease();
  if (!lease.job().empty() &&
      !options_.jobs->IsRunning(lease.uid(), lease.job()) &&
      (!lease.job_is_assumed() || options_.jobs->OldestOf(lease.uid()).empty()))
    return "has ended with its job";
  if (lease.expires() != 0 &&
      absl::Now() >= absl::FromUnixSeconds(lease.expires()))
    return "has run out of time";
  return record.has_node() && !nodes_.Lives(record.node())
             ? "has ended with its node"
             : nullptr;
}

void HostLender::WatchEnd(const v1::Lease& lease) const {
  if (lease.expires() != 0)
    options_.timer->ScheduleAt(absl::FromUnixSeconds(lease.expires()));
  // The job may have ended since the lease was admitted.
  if (!lease.job().empty() &&
      !options_.jobs->IsRunning(lease.uid(), lease.job()))
    options_.timer->Schedule();
}

void HostLender::PassOnLeases() {
  auto is_stale = [&](const v1::LeaseRecord& record) {
    const v1::Lease& lease = record.lease();
    return lease.job_is_assumed() &&
           !options_.jobs->IsRunning(lease.uid(), lease.job()) &&
           !IsOrphan(record);
  };
  for (LeaseJournal* journal :
       {lender_.stores().journal, lender_.stores().child_journal}) {
    for (const std::string& key : journal->KeysWhere(is_stale))
      lender_.reclaimer()->SweepOne(journal, key, [&](v1::LeaseRecord record) {
        const std::string next = options_.jobs->OldestOf(record.lease().uid());
        if (next.empty() || !is_stale(record)) return absl::OkStatus();
        LOG(INFO) << DescribeLease(record.lease()) << " passes to job " << next;
        record.mutable_lease()->set_job(next);
        journal->SaveBestEffort(&record);
        return absl::OkStatus();
      });
  }
}

void HostLender::BeginSweep() {
  PassOnLeases();
  for (const v1::Lease& lease : lender_.Leases()) {
    if (const absl::Time end = absl::FromUnixSeconds(lease.expires());
        end > absl::Now())
      options_.timer->ScheduleAt(end);
  }
  absl::StatusOr<NetlinkSocket> socket = NetlinkSocket::Open();
  LogIfError(socket.status(), "check on the nodes");
  if (socket.ok()) {
    nodes_.ForgetDead(&*socket);
  } else {
    options_.timer->ScheduleAt(absl::Now() + absl::Seconds(1));
  }
}

absl::StatusOr<std::optional<v1::VfState>> HostLender::PrepareFunction(
    NetlinkSocket* socket, v1::LeaseRecord* record) {
  const Sysfs sysfs;
  const v1::NetDevice& device = record->lease().device();
  // Without the link in the lease, a reset would take that link from the host.
  if (device.resettable() && !record->lent_name().empty())
    record->set_pci_driver(
        sysfs.LinkTargetName(PciPath(device.pci_address(), "driver")));
  const v1::VfSettings wanted =
      options_.vf_settings(device, /*is_trusted=*/!record->reset_on_return());
  ASSIGN_OR_RETURN(const std::optional<v1::VfState> before,
                   ReadVfState(socket, sysfs, device.pci_address(), wanted));
  if (!before) return std::nullopt;
  *record->mutable_vf() = *before;
  record->mutable_lease()->mutable_loan()->set_vlan_id(wanted.vlan());
  return WithVfSettings(*before, wanted,
                        ParseHardwareAddress(device.link().mac()).value_or(""));
}

absl::StatusOr<bool> HostLender::StartOwedReset(v1::LeaseRecord* record,
                                                bool is_home) {
  if (!is_home && !FunctionResets::WasCutShort(*record)) return false;
  RETURN_IF_ERROR(resets_.Start(record));
  return true;
}

}  // namespace drawbridge
