// Leases as `drawbridge leases` prints them.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_LEASE_OUTPUT_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_LEASE_OUTPUT_H_

#include <string>
#include <vector>

#include "proto/host_helper.pb.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// An array with an object for each lease.
Json LeasesAsJson(const std::vector<v1::Lease>& leases);

// The next three take that array.

// With their states, and below them why any is not restored.
std::string FormatLeaseTable(const Json& leases);

// With their loans' MACs and times.
std::string FormatLoanTable(const Json& leases);

// In Prometheus' text format. `is_up` tells whether the host helper has
// answered.
std::string FormatLeaseMetrics(const Json& leases, bool is_up);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_LEASE_OUTPUT_H_
