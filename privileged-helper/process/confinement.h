#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_CONFINEMENT_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_CONFINEMENT_H_

#include "absl/status/status.h"
#include "confinement/allowed_paths.h"
#include "confinement/system_calls.h"
namespace drawbridge {

// Allows what both helpers need beyond the basic calls: files, as far as
// Landlock lets them, and a listening socket.
void AllowHelperCalls(SystemCallFilter* filter);

// Allows what lending needs: netlink, entering a network namespace, and seeing,
// removing and restoring a link's eBPF programs. No program can be loaded.
void AllowLendingCalls(SystemCallFilter* filter);

// Confines the process to the paths, whose folders must be there, and to the
// filter. Call it after dropping capabilities, and before any thread
// starts.
absl::Status ConfineProcess(const AllowedPaths& paths, SystemCallFilter filter);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_CONFINEMENT_H_
