// Where `drawbridge job start` leaves what it gives a job, for its user to
// find.

#ifndef DRAWBRIDGE_RULES_JOB_PLACES_H_
#define DRAWBRIDGE_RULES_JOB_PLACES_H_

namespace drawbridge {

// Has each job's runtime folder, named by its id.
inline constexpr char kJobRuntimeFolders[] = "/run/drawbridge-jobs";

// In a runtime folder: the cgroup that the scheduler has for the job, or
// nothing.
inline constexpr char kSchedulersCgroupFile[] = "/scheduler-cgroup";

inline constexpr char kSystemdProgram[] = "/lib/systemd/systemd";

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_JOB_PLACES_H_
