#ifndef DRAWBRIDGE_CONFINEMENT_ALLOWED_PATHS_H_
#define DRAWBRIDGE_CONFINEMENT_ALLOWED_PATHS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace drawbridge {

// What a helper may do with files. A folder stands for all below it, and one
// that does not exist is skipped.
struct AllowedPaths {
  // The helper may make, change and remove files here.
  std::vector<std::string> own;
  // The helper may write the kernel's files here, but make or remove none.
  std::vector<std::string> of_kernel;
  // The helper may make and remove character devices here.
  std::vector<std::string> for_device_nodes;
  // If not empty, the helper may read only here and where it may write.
  std::vector<std::string> readable;
};

// Forbids every other use of the file system, in this thread and all that it
// starts. Needs no-new-privileges. False if the kernel has no Landlock.
absl::StatusOr<bool> AllowOnlyPaths(const AllowedPaths& paths);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_CONFINEMENT_ALLOWED_PATHS_H_
