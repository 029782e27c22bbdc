#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_SYSTEM_CALLS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_SYSTEM_CALLS_H_

#include "absl/status/statusor.h"

namespace drawbridge {

// What a helper does beyond what both do.
struct SystemCallNeeds {
  // Starts the DHCP client, which inherits the filter.
  bool runs_dhcp_client = false;
};

// Makes every system call but the listed ones fail with EPERM, in this thread
// and all that it starts. Needs no-new-privileges. Returns how many are listed.
absl::StatusOr<int> AllowOnlyListedSystemCalls(SystemCallNeeds needs);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_SYSTEM_CALLS_H_
