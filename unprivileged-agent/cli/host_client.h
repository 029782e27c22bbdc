// The command line's questions to the host helper. NotFound if none is running.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_HOST_CLIENT_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_HOST_CLIENT_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

inline constexpr absl::Duration kHostTimeout = absl::Seconds(30);

absl::StatusOr<v1::NetDeviceList> ListHostDevices(
    const std::string& socket_path);
absl::StatusOr<v1::LeaseList> ListHostLeases(
    const std::string& socket_path, absl::Duration timeout = kHostTimeout);

// The host helper takes links only from where its caller is, so this calls from
// the borrower's network namespace if a process can be found there.
absl::Status RevokeHostLease(const std::string& socket_path,
                             const std::string& lease_id,
                             bool keep_unrestored = false);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_HOST_CLIENT_H_
