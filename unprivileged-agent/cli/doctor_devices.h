// The checks of a machine's devices, and of what its user may do with them.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_DEVICES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_DEVICES_H_

#include "unprivileged-agent/cli/doctor_report.h"

namespace drawbridge {

Diagnosis CheckRdmaMode(const Patient& patient);
Diagnosis CheckDevicePermissions(const Patient& patient);
// Changes this process's own limit to the one that a pod would get.
Diagnosis CheckMemlock(const Patient& patient);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_DEVICES_H_
