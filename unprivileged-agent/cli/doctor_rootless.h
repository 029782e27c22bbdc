// The checks of what a rootless node needs of its host, and HPC hosts often
// lack.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_ROOTLESS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_ROOTLESS_H_

#include <sys/types.h>

#include <string>

#include "unprivileged-agent/cli/doctor_report.h"

namespace drawbridge {

// The account that runs, or would run, a rootless node.
struct RootlessUser {
  uid_t uid = 0;
  std::string name;
  std::string home;
  // Holds the "etc", "proc" and "sys" folders; empty means this machine.
  std::string root;

  static RootlessUser Caller();
};

Diagnosis CheckCgroupVersion(const Patient& patient, const RootlessUser& user);
Diagnosis CheckSubordinateIds(const Patient& patient, const RootlessUser& user);
Diagnosis CheckStorage(const Patient& patient, const RootlessUser& user);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_ROOTLESS_H_
