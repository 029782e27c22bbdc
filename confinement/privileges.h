#ifndef DRAWBRIDGE_CONFINEMENT_PRIVILEGES_H_
#define DRAWBRIDGE_CONFINEMENT_PRIVILEGES_H_

#include <sys/types.h>

#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace drawbridge {

// The ids of the helpers' unprivileged programs. Distributions give neither to
// an account, so no other process shares them.
inline constexpr uid_t kTrustedUid = 65521;
inline constexpr uid_t kFrontUid = 65522;

// For a program that a helper has started, before it reads anything: gives up
// every capability for good, and keeps other processes from tracing this one.
// With a `uid`, also becomes that user and group, and returns whether it could.
// Call before any thread starts.
absl::StatusOr<bool> DropPrivileges(std::optional<uid_t> uid);

// DropPrivileges for a child of the root process. Warns if it stays root.
absl::Status LeaveRoot(uid_t uid);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_CONFINEMENT_PRIVILEGES_H_
