// The check that CPUs can be pinned.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_CPUS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_CPUS_H_

#include "unprivileged-agent/cli/doctor_report.h"

namespace drawbridge {

Diagnosis CheckCpuset(const Patient& patient);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_CPUS_H_
