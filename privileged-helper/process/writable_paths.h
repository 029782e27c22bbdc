#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_WRITABLE_PATHS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_WRITABLE_PATHS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace drawbridge {

// Where a helper may write. A folder stands for all below it, and one that does
// not exist is skipped.
struct WritablePaths {
  // It may make, change and remove files here.
  std::vector<std::string> own;
  // It may only write to the files that the kernel keeps here.
  std::vector<std::string> of_kernel;
  // It may make and remove character devices here.
  std::vector<std::string> for_device_nodes;
};

// Forbids every other change to the file system, in this thread and all that it
// starts. Needs no-new-privileges. False if the kernel has no Landlock.
absl::StatusOr<bool> AllowWritingOnlyTo(const WritablePaths& paths);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_PROCESS_WRITABLE_PATHS_H_
