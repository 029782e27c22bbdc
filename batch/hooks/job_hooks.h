// What a prolog and an epilog do, in terms that know no scheduler.

#ifndef DRAWBRIDGE_BATCH_HOOKS_JOB_HOOKS_H_
#define DRAWBRIDGE_BATCH_HOOKS_JOB_HOOKS_H_

#include <sys/types.h>

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace drawbridge {

struct JobStart {
  std::string id;
  uid_t uid = 0;
  // The scheduler's cgroup for the job, which need not exist yet. Empty if it
  // has none.
  std::string cgroup;
  bool with_manager = true;
};

// Ids become names of files and cgroups.
absl::Status CheckJobId(const std::string& id);

// Records the job in `jobs_folder`, and starts its user's manager. Returns why
// it has no manager, if that was not asked for. After a failure, nothing is
// left.
absl::StatusOr<std::string> StartJob(const std::string& jobs_folder,
                                     const JobStart& start);

// Tells the host helper that the job's leases are over, and removes all that
// StartJob has made. A job that is not known is a success.
absl::Status EndJob(const std::string& jobs_folder, const std::string& id,
                    absl::Duration grace);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_HOOKS_JOB_HOOKS_H_
