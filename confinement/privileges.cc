#include "confinement/privileges.h"

#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status.h"
#include "confinement/capabilities.h"
#include "glog/logging.h"

namespace drawbridge {

absl::StatusOr<bool> DropPrivileges(std::optional<uid_t> uid) {
  // Emptying the bounding set needs CAP_SETPCAP, and so comes first. Without
  // that capability, no-new-privileges does as much.
  for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;)
    ++capability;
  const bool has_changed = uid && setgroups(0, nullptr) == 0 &&
                           setresgid(*uid, *uid, *uid) == 0 &&
                           setresuid(*uid, *uid, *uid) == 0;
  RETURN_IF_ERROR(KeepOnlyCapabilities({}).status());
  if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0)
    return ErrnoStatus("forbid tracing");
  return has_changed;
}

absl::Status LeaveRoot(uid_t uid) {
  ASSIGN_OR_RETURN(const bool has_changed, DropPrivileges(uid));
  LOG_IF(WARNING, !has_changed && geteuid() == 0)
      << program_invocation_short_name
      << " has no capability, but cannot become uid " << uid
      << ". Start the host helper with CAP_SETUID and CAP_SETGID, as its unit "
         "does";
  return absl::OkStatus();
}

}  // namespace drawbridge
