#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_CONFINEMENT_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_CONFINEMENT_H_

#include "absl/status/status.h"
#include "privileged-helper/process/system_calls.h"
#include "privileged-helper/process/writable_paths.h"

namespace drawbridge {

// Makes the folders of `paths.own`, and confines the process to those paths and
// to its system calls. Call it after dropping capabilities, and before any
// thread starts.
absl::Status ConfineProcess(const WritablePaths& paths, SystemCallNeeds needs);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_CONFINEMENT_H_
