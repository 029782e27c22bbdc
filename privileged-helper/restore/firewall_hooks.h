#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_FIREWALL_HOOKS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_FIREWALL_HOOKS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace drawbridge {

// The nftables chains and flow tables that hook into the link, as "chain
// TABLE/NAME" and "flowtable TABLE/NAME". Older kernels delete such a chain,
// with its rules, when its last link leaves.
absl::StatusOr<std::vector<std::string>> ListFirewallHooks(
    const std::string& link);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_FIREWALL_HOOKS_H_
