#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_CAPABILITIES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_CAPABILITIES_H_

#include "absl/status/status.h"

namespace drawbridge {

// Keeps CAP_NET_ADMIN and CAP_SYS_ADMIN, drops the rest for good, and reads the
// result back. Capabilities are per thread, so call it before any starts.
absl::Status KeepOnlyNetworkCapabilities();

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_CAPABILITIES_H_
