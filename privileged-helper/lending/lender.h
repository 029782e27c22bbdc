#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LENDER_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LENDER_H_

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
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
#include "privileged-helper/discovery/survey_facts.h"
#include "privileged-helper/journal/journal.h"
#include "privileged-helper/lending/child_loans.h"
#include "privileged-helper/lending/device_monitor.h"
#include "privileged-helper/lending/loans.h"
#include "privileged-helper/netlink/net_namespace.h"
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
    SurveyOptions survey;
    SurveyAddition* addition = nullptr;
  };

  enum class Trust { kTrusted, kResetOnReturn, kWithoutLink };

  // The device as a borrower with that trust may have it.
  static v1::Device OnTerms(v1::Device device, Trust trust);

  // Decides whether the caller may have `device` beside the ones they hold. For
  // an unknown id it gets null, and must refuse. Where a child is wanted, these
  // are the parents of children.
  using Admit = absl::FunctionRef<absl::StatusOr<Trust>(
      const v1::Device* device, const std::vector<v1::Device>& held)>;

  struct Holding {
    v1::Device device;
    // Unset while the device is free.
    std::optional<uid_t> holder;
  };

  // Reconciles the journal with the kernel before it returns. Tells `changes`
  // whenever devices or leases may have changed.
  static absl::StatusOr<std::unique_ptr<Lender>> Start(const Options& options,
                                                       ChangeSignal* changes);

  // Every device, sorted by id. One that is away appears as it was.
  std::vector<Holding> Holdings() const;
  // Of whole devices, then of children.
  std::vector<v1::Lease> Leases() const;

  absl::StatusOr<v1::Lease> Reserve(uid_t uid, const v1::LeaseKey& key,
                                    Admit admit);

  // Reserves too, should the reservation have expired.
  absl::StatusOr<v1::Lease> Lend(
      uid_t uid, const v1::LendRequest& request, const NetNamespace& target,
      Admit admit,
      absl::FunctionRef<v1::VfSettings(const v1::Device&)> vf_settings);

  // NotFound unless the lease is the caller's; DataLoss if the link is lost.
  absl::Status GiveBack(uid_t uid, const v1::GiveBackRequest& request,
                        const NetNamespace& source);

  // Ends anyone's lease. A lent link is fetched if it is in `source`, and
  // otherwise reset, if it can be.
  absl::Status Revoke(const std::string& lease_id, const NetNamespace& source);

  // Reservations do not expire until this is set.
  void set_reservation_time(absl::Duration time) {
    reservation_seconds_ = absl::ToInt64Seconds(time);
  }

 private:
  Lender(const Options& options, ChangeSignal* changes);

  // These need the device's lock.
  absl::StatusOr<v1::Device> AdmittedParent(uid_t uid, const v1::LeaseKey& key,
                                            const NetNamespace* target,
                                            Admit admit)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(admission_mutex_);
  absl::StatusOr<std::optional<v1::LeaseRecord>> Reconciled(
      const std::string& device_id);
  absl::StatusOr<v1::LeaseRecord> Admitted(uid_t uid, const v1::LeaseKey& key,
                                           Admit admit);
  absl::Status Conclude(const std::string& device_id, bool end_lease);

  void Sweep();

  Journal<v1::LeaseRecord> journal_;
  DeviceMonitor monitor_;
  Loans loans_;
  ChildLoans children_;
  // Makes counting a user's devices and adding one a single step.
  absl::Mutex admission_mutex_;
  std::atomic<int64_t> reservation_seconds_ =
      std::numeric_limits<int64_t>::max();
  std::jthread thread_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_LENDER_H_
