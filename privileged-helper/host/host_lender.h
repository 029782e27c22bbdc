#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_HOST_LENDER_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_HOST_LENDER_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "inventory/device_inventory.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/host/anchors.h"
#include "privileged-helper/host/batch_jobs.h"
#include "privileged-helper/host/borrowing_nodes.h"
#include "privileged-helper/host/function_resets.h"
#include "privileged-helper/host/held_namespaces.h"
#include "privileged-helper/host/loan_history.h"
#include "privileged-helper/host/orphans.h"
#include "privileged-helper/host/revocation.h"
#include "privileged-helper/host/service_manager.h"
#include "privileged-helper/host/virtual_functions.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/lender.h"
#include "privileged-helper/lending/safeguards.h"
#include "privileged-helper/lending/sweep_timer.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"
#include "rules/children.h"
namespace drawbridge {

// A Lender with the host's safeguards. Knows no policy: its callers decide.
// Safe from any thread.
class HostLender final : private Safeguards {
 public:
  static constexpr char kSysctlFolder[] = "/proc/sys/net";

  struct Options {
    DeviceInventory* inventory;
    SweepTimer* timer;
    const BatchJobs* jobs;
    // See AppendToHistory.
    std::string history_folder;
    // Keeps borrowers' namespaces open while we restart. May be null.
    const ServiceManager* manager;
    // The settings of a virtual function that is about to be lent.
    std::function<v1::VfSettings(const v1::NetDevice&, bool is_trusted)>
        vf_settings;
  };

  HostLender(Options options, ChangeSignal* changes);

  // Loads the leases of `folder`, and reconciles them with the kernel. `stored`
  // has the namespaces that the service manager has kept.
  absl::Status Start(const std::string& folder,
                     std::map<std::string, UniqueFd> stored);

  Lender* lender() { return &lender_; }

  // Records the peer's namespace as that of their node `name`.
  Caller RegisterNode(const Peer& peer, const std::string& name);

  // The peer, speaking for their node `name` from any of its namespaces.
  Caller CallerFor(const Peer& peer, const std::string& name) const {
    return {peer.uid, &peer.origin, nodes_.Of(peer, name)};
  }

  // Holds the peer's namespace open again, for the leases that are in it, and
  // schedules a sweep: what a borrower does sends us no event.
  void HoldPeerNamespace(const Peer& peer);

  // Sets the timer for the end of a lease that has just been granted.
  void WatchEnd(const v1::Lease& lease) const;

  // See RevokeLease.
  absl::StatusOr<std::optional<v1::Lease>> Revoke(
      const v1::RevokeLeaseRequest& request, const Peer& peer) {
    return RevokeLease(&lender_, &resets_, request, {peer.uid, &peer.origin});
  }

  const std::string& history_folder() const { return options_.history_folder; }

 private:
  // Passes a lease whose assumed job has ended to the user's next.
  void PassOnLeases();
  absl::Status HoldNamespace(const v1::LeaseRecord& record,
                             const NetNamespace& borrower) override;
  void ReleaseNamespace(const v1::Lease& lease) override {
    held_.Release(lease);
  }
  std::shared_ptr<const NetNamespace> HeldNamespace(
      const v1::Lease& lease) const override {
    return held_.Find(lease);
  }
  void BeginSweep() override;
  const char* WhyOrphaned(const v1::LeaseRecord& record) const override;
  void ArchiveLoan(const v1::Lease& lease) override {
    LogIfError(AppendToHistory(options_.history_folder, lease),
               "keep the history");
  }
  void SweepOrphans() override { ReclaimOrphans(&lender_, this, &resets_); }
  absl::StatusOr<std::optional<v1::VfState>> PrepareFunction(
      NetlinkSocket* socket, v1::LeaseRecord* record) override;
  absl::Status SetFunction(NetlinkSocket* socket,
                           const v1::VfState& state) override {
    return WriteVfState(socket, state);
  }
  absl::StatusOr<bool> StartOwedReset(v1::LeaseRecord* record,
                                      bool is_home) override;
  absl::StatusOr<ResetProgress> FollowReset(v1::LeaseRecord* record) override {
    return resets_.Follow(record);
  }
  absl::Status MakeAnchoredChild(NetlinkSocket* socket,
                                 const v1::LeaseRecord& record,
                                 const NetNamespace& target) override {
    if (IsTunnel(record.lease().child()))
      return MakeTunnel(socket, record.lease(), record.lent_name(),
                        target.fd());
    return MakeChildOnHostVlan(socket, record.lease(), record.lent_name(),
                               target.fd(), kSysctlFolder);
  }
  absl::StatusOr<std::optional<int>> AnchorOf(NetlinkSocket* socket,
                                              const v1::Lease& lease) override {
    return FindAnchor(socket, lease);
  }

  const Options options_;
  const LendingParts parts_{options_.inventory, options_.timer, this,
                            kSysctlFolder};
  BorrowingNodes nodes_{options_.timer};
  HeldNamespaces held_{options_.manager};
  Lender lender_;
  FunctionResets resets_{lender_.stores().journal, parts_};
  // Declared last, since the thread uses all of the above.
  std::jthread sweeper_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_HOST_LENDER_H_
