#include "privileged-helper/process/confinement.h"

#include <string>

#include "absl/status/status.h"
#include "base/files.h"
#include "base/status.h"
#include "glog/logging.h"
#include "privileged-helper/process/system_calls.h"
#include "privileged-helper/process/writable_paths.h"

namespace drawbridge {

absl::Status ConfineProcess(const WritablePaths& paths, SystemCallNeeds needs) {
  for (const std::string& folder : paths.own)
    RETURN_IF_ERROR(MakeDirectories(folder, 0755));
  ASSIGN_OR_RETURN(const bool has_landlock, AllowWritingOnlyTo(paths));
  ASSIGN_OR_RETURN(const int calls, AllowOnlyListedSystemCalls(needs));
  LOG(INFO) << "confined to " << calls << " system calls, "
            << (has_landlock ? "and by Landlock"
                             : "and Landlock is not available");
  return absl::OkStatus();
}

}  // namespace drawbridge
