#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_FUNCTION_RESETS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_FUNCTION_RESETS_H_

#include <future>
#include <map>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/safeguards.h"
#include "proto/journal.pb.h"
namespace drawbridge {

// Resets PCI functions by binding their driver again, each on a thread of its
// own. A driver can block for ever while it unbinds, so nothing waits for that
// thread, not even the process's exit. The caller holds the record's lock.
class FunctionResets {
 public:
  FunctionResets(LeaseJournal* journal, LendingParts parts)
      : journal_(journal), parts_(std::move(parts)) {}

  // Whether the function is present, and a kill may have left it unbound.
  static bool WasCutShort(const v1::LeaseRecord& record);

  // Starts the reset, which takes the link from any borrower.
  absl::Status Start(v1::LeaseRecord* record);

  // See Safeguards::FollowReset.
  absl::StatusOr<Safeguards::ResetProgress> Follow(v1::LeaseRecord* record);

  bool IsRunning(const v1::LeaseRecord& record) const;

 private:
  struct Reset {
    std::shared_future<absl::Status> result;
    absl::Time since;
  };

  LeaseJournal* journal_;
  const LendingParts parts_;
  mutable absl::Mutex mutex_;
  // The resets under way, by the record's key.
  std::map<std::string, Reset> running_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_FUNCTION_RESETS_H_
