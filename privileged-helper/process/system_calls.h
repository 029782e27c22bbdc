#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_SYSTEM_CALLS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_SYSTEM_CALLS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace drawbridge {

// What a helper does beyond what both do.
struct SystemCallNeeds {
  // Opens packet sockets, to probe for addresses and announce them, and ICMPv6
  // ones, to hear routers.
  bool sends_packets = false;
  // Starts the DHCP client, which inherits the filter.
  bool runs_dhcp_client = false;
  // Makes character devices.
  bool makes_device_nodes = false;
};

// Makes every system call but the listed ones fail with EPERM, in this thread
// and all that it starts. Needs no-new-privileges. Returns how many are listed.
absl::StatusOr<int> AllowOnlyListedSystemCalls(SystemCallNeeds needs);

// Takes libseccomp's context of a filter, and returns as its functions do.
using SeccompAction = absl::FunctionRef<int(void* filter)>;

// The filters of the above for any SCMP_ARCH_* value, in the order of loading.
absl::StatusOr<int> BuildSystemCallFilters(SystemCallNeeds needs,
                                           uint32_t architecture,
                                           SeccompAction action);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_SYSTEM_CALLS_H_
