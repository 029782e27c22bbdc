#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LENDER_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LENDER_H_

#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/change_signal.h"
#include "inventory/device_inventory.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/lending/child_leases.h"
#include "privileged-helper/lending/device_leases.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/reclaimer.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/terms.h"
namespace drawbridge {

// Lends this namespace's devices, to one borrower at a time, and gets them
// back. The root process puts its policy in front of a Lender; the node's
// helper uses one for the node's own devices. Safe from any thread.
class Lender {
 public:
  // Decides whether the caller may have `device` beside the ones in `held`. For
  // an unknown id, `device` is null and must be refused. Where a child is
  // wanted, `device` and `held` are the parents of children.
  using Admit = absl::FunctionRef<absl::StatusOr<Terms>(
      const v1::NetDevice* device, const std::vector<v1::NetDevice>& held)>;

  // A device, and who has reserved or borrowed it whole.
  struct Entry {
    v1::NetDevice device;
    // Unset while the device is free.
    std::optional<uid_t> holder;
    std::string holder_node;
  };

  // Notifies `changes` whenever a lease has changed.
  Lender(LendingParts parts, ChangeSignal* changes);

  // Loads the journals of `folder`, without the leases of an earlier boot.
  absl::Status Open(const std::string& folder);

  // Reconciles the journals with the kernel before it returns, and then on the
  // returned thread whenever the timer fires. Never waits for a driver.
  [[nodiscard]] std::jthread StartSweeping();

  // Every device that is wanted or leased, sorted by id. A lent device appears
  // as it was before.
  std::vector<Entry> Devices(DeviceFilter wanted = AnyDevice) const;

  // The leases of whole devices, then those of children.
  std::vector<v1::Lease> Leases() const;
  bool HasLeaseOf(uid_t uid) const;

  absl::StatusOr<v1::Lease> Reserve(const Caller& caller,
                                    const v1::LeaseKey& key, Admit admit);

  // Lends into the caller's namespace. Reserves too, should the reservation
  // have expired.
  absl::StatusOr<v1::Lease> Lend(const Caller& caller,
                                 const v1::LendRequest& request, Admit admit);

  Reclaimer* reclaimer() { return &reclaimer_; }
  LeaseStores stores() {
    return {&journal_, &devices_, &child_journal_, &children_};
  }

 private:
  struct Parent {
    v1::NetDevice device;
    Terms terms;
  };

  // The next three methods need the device's lock. `target` is null for a child
  // that is only asked about.
  absl::StatusOr<Parent> AdmitChild(uid_t uid, const v1::LeaseKey& key,
                                    const NetNamespace* target, Admit admit)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(admission_mutex_);
  absl::StatusOr<v1::LeaseRecord> AdmitAndReserve(const Caller& caller,
                                                  const v1::LeaseKey& key,
                                                  Admit admit);
  absl::StatusOr<v1::Lease> LendWhole(const Caller& caller,
                                      const v1::LendRequest& request,
                                      Admit admit);

  const LendingParts parts_;
  LeaseJournal journal_;
  LeaseJournal child_journal_;
  DeviceLeases devices_{&journal_, parts_};
  ChildLeases children_{&child_journal_, parts_};
  Reclaimer reclaimer_{stores(), parts_};
  // Makes counting a user's devices and adding one a single step.
  absl::Mutex admission_mutex_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LENDER_H_
