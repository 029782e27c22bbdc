#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_REVOCATION_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_REVOCATION_H_

#include <optional>

#include "absl/status/statusor.h"
#include "privileged-helper/host/function_resets.h"
#include "privileged-helper/lending/leases.h"
#include "privileged-helper/lending/lender.h"
#include "proto/host_helper.pb.h"
namespace drawbridge {

// Ends one of the caller's leases; for root, anyone's. A lent link is fetched
// if its namespace is held or is the caller's, and otherwise reset, if it can
// be. Returns the lease of a device that is not yet restored.
absl::StatusOr<std::optional<v1::Lease>> RevokeLease(
    Lender* lender, FunctionResets* resets,
    const v1::RevokeLeaseRequest& request, const Caller& caller);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_REVOCATION_H_
