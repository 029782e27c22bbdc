#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LENDER_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LENDER_H_

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/unique_fd.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/scan_extension.h"
#include "inventory/scan_facts.h"
#include "privileged-helper/journal/journal.h"
#include "privileged-helper/lending/borrowing_nodes.h"
#include "privileged-helper/lending/child_leases.h"
#include "privileged-helper/lending/device_leases.h"
#include "privileged-helper/lending/device_monitor.h"
#include "privileged-helper/lending/held_namespaces.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/reclaimer.h"
#include "privileged-helper/lending/sweep_timer.h"
#include "privileged-helper/lending/terms.h"
#include "privileged-helper/process/service_manager.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// Lends this namespace's devices, to one holder at a time, and gets them back.
// The host helper puts its policy in front of one; the helper uses one for the
// node's own. Safe from any thread.
class Lender {
 public:
  struct Options {
    std::string journal_directory;
    // Where /proc/sys/net is mounted.
    std::string sysctl_directory;
    ScanOptions scan;
    ScanExtension* addition = nullptr;
    // Keeps borrowers' namespaces open while we restart.
    const ServiceManager* manager = nullptr;
    // If known: the inodes of all borrowers' namespaces that have outlived our
    // absence.
    std::optional<std::set<uint64_t>> living_namespaces;
  };

  // Decides whether the caller may have `device` beside the ones they hold. For
  // an unknown id it gets null, and must refuse. Where a child is wanted, these
  // are the parents of children.
  using Admit = absl::FunctionRef<absl::StatusOr<Terms>(
      const v1::NetDevice* device, const std::vector<v1::NetDevice>& held)>;

  using VfSettingsOf =
      absl::FunctionRef<v1::VfSettings(const v1::NetDevice&, bool is_trusted)>;

  struct Holding {
    v1::NetDevice device;
    // Unset while the device is free.
    std::optional<uid_t> holder;
    std::string holder_node;
  };

  // Reconciles the journal with the kernel before it returns, and waits for no
  // driver. Tells `changes` whenever devices or leases may have changed.
  // `stored` has the namespaces that the manager has kept.
  static absl::StatusOr<std::unique_ptr<Lender>> Start(
      const Options& options, ChangeSignal* changes,
      std::map<std::string, UniqueFd> stored = {});

  // Every device, sorted by id. One that is away appears as it was.
  std::vector<Holding> Holdings() const;
  // Of whole devices, then of children.
  std::vector<v1::Lease> Leases() const;
  bool HasLeaseOf(uid_t uid) const;

  // The caller's namespace counts as that of the node of the key.
  absl::StatusOr<v1::Lease> Reserve(const Caller& caller,
                                    const v1::LeaseKey& key, Admit admit);

  // Into the caller's namespace. Reserves too, should the reservation have
  // expired.
  absl::StatusOr<v1::Lease> Lend(const Caller& caller,
                                 const v1::LendRequest& request, Admit admit,
                                 VfSettingsOf vf_settings);

  // NotFound unless the lease is the caller's; DataLoss if the link is lost.
  absl::Status GiveBack(const Caller& caller,
                        const v1::GiveBackRequest& request) {
    return reclaimer_.GiveBack(caller, request);
  }

  // Ends anyone's lease. A lent link is fetched if its namespace is held or is
  // `source`, and otherwise reset, if it can be.
  absl::Status Revoke(const std::string& lease_id, const NetNamespace& source) {
    return reclaimer_.Revoke(lease_id, source);
  }

  // Takes the caller's namespace for that of their node `name`.
  std::optional<v1::NodeIdentity> MeetNode(const Caller& caller,
                                           const std::string& name);

  // Holds the caller's namespace open again, for the leases that are in it, and
  // has all leases looked at soon: what a borrower does sends us no event.
  void MeetPod(const Caller& caller);

  // Looks for changes that the kernel sends no event for.
  void Recheck(const std::string& device_id) { monitor_.Recheck(device_id); }

  // Reservations do not expire until this is set.
  void set_reservation_time(absl::Duration time) {
    reclaimer_.set_reservation_time(time);
  }

 private:
  Lender(const Options& options, ChangeSignal* changes);

  struct Parent {
    v1::NetDevice device;
    Terms terms;
  };

  // These need the device's lock.
  absl::StatusOr<Parent> AdmitChild(uid_t uid, const v1::LeaseKey& key,
                                    const NetNamespace* target, Admit admit)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(admission_mutex_);
  absl::StatusOr<v1::LeaseRecord> AdmitAndReserve(
      uid_t uid, const v1::LeaseKey& key,
      const std::optional<v1::NodeIdentity>& node, Admit admit);
  absl::StatusOr<v1::Lease> LendWhole(const Caller& caller,
                                      const v1::LendRequest& request,
                                      Admit admit, VfSettingsOf vf_settings);

  Journal<v1::LeaseRecord> journal_;
  Journal<v1::LeaseRecord> child_journal_;
  SweepTimer timer_;
  DeviceMonitor monitor_;
  BorrowingNodes nodes_{&timer_};
  HeldNamespaces held_;
  const LendingParts parts_{&monitor_, &nodes_, &held_, &timer_};
  DeviceLeases leases_;
  ChildLeases children_;
  Reclaimer reclaimer_;
  // Makes counting a user's devices and adding one a single step.
  absl::Mutex admission_mutex_;
  std::jthread thread_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LENDER_H_
