#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_TRANSITIONS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_TRANSITIONS_H_

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// The decisions of a grant's state machine, without their side effects.
//
//   WAITING -> ATTACHED -> WAITING      a sandbox comes, and goes
//   WAITING -> FAILED   -> ATTACHED     the attach fails, and is tried again
//   ATTACHED -> FAILED                  an address turns out to be in use

// What is known of a grant whose devices move into a sandbox.
struct GrantObservation {
  // The sandbox in the grant's record still runs, in the same namespace.
  bool sandbox_goes_on = false;
  // Any of the grant's pods has a running sandbox.
  bool has_candidate = false;
};

enum class GrantStep {
  // Look at what is attached.
  kRefresh,
  // Take out what may be in a sandbox that is gone, and attach to none.
  kDetach,
  // As kDetach, and then attach to a running sandbox.
  kDetachAndAttach,
  kAttach,
  kWait,
};

GrantStep NextGrantStep(const v1::GrantRecord& record,
                        const GrantObservation& seen);

// The least time before a failed attach is tried again. Each try takes the link
// off the host for a moment, or costs a line in the host's log.
absl::Duration PauseAfter(const absl::Status& failure,
                          const v1::GrantStatus& before);

// Whether a grant may be repeated as `request`.
bool MayBecome(const v1::GrantRecord& record, const v1::GrantRequest& request);

// Fails if this grant must keep a container of `sandbox` from starting.
absl::Status CheckAttached(const v1::GrantRecord& record,
                           const v1::Sandbox& sandbox, absl::Time now);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_TRANSITIONS_H_
