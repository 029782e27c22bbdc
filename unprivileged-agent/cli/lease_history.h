#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_LEASE_HISTORY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_LEASE_HISTORY_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/host_helper.pb.h"
#include "unprivileged-agent/cli/lease_filter.h"

namespace drawbridge {

// The matching leases of the loans that have ended, from the host helper's
// history folder, by the time of their start.
absl::StatusOr<std::vector<v1::Lease>> ReadLeaseHistory(
    const std::string& folder, const LeaseFilter& filter);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_LEASE_HISTORY_H_
