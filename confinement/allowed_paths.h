#ifndef DRAWBRIDGE_CONFINEMENT_ALLOWED_PATHS_H_
#define DRAWBRIDGE_CONFINEMENT_ALLOWED_PATHS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace drawbridge {

// What a helper may do with files. A folder stands for all below it, and one
// that does not exist is skipped.
struct AllowedPaths {
  // It may make, change and remove files here.
  std::vector<std::string> own;
  // It may only write to the files that the kernel keeps here.
  std::vector<std::string> of_kernel;
  // It may make and remove character devices here.
  std::vector<std::string> for_device_nodes;
  // Unless this is empty, it may read only here, and where it may write.
  std::vector<std::string> readable;
};

// Forbids every other use of the file system, in this thread and all that it
// starts. Needs no-new-privileges. False if the kernel has no Landlock.
absl::StatusOr<bool> AllowOnlyPaths(const AllowedPaths& paths);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_CONFINEMENT_ALLOWED_PATHS_H_
