// A job's own `systemd --user`, which does for it what user@.service does for a
// login. A user cannot enter a delegated cgroup without the right to move every
// process of the job, the scheduler's too. So root starts this one in it.

#ifndef DRAWBRIDGE_BATCH_HOOKS_USER_MANAGER_H_
#define DRAWBRIDGE_BATCH_HOOKS_USER_MANAGER_H_

#include <sys/types.h>

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "batch/hooks/account.h"
#include "proto/job.pb.h"

namespace drawbridge {

// Whether the host has systemd and the unified cgroup hierarchy.
bool CanStartUserManager();

// Makes the job's delegated cgroup and runtime folder, and starts the manager
// with no memlock limit. Does not wait for it, since the user's own units could
// then fail the prolog.
absl::StatusOr<pid_t> StartUserManager(const v1::Job& job, const Account& user,
                                       const std::string& schedulers_cgroup);

// Lets the manager stop its units until `grace` is over, kills what is left,
// and removes the cgroup and the folder. Can be repeated, also after a failed
// start.
absl::Status StopUserManager(const v1::Job& job, absl::Duration grace);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_HOOKS_USER_MANAGER_H_
