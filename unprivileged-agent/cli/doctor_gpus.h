// The check that a pod with an NVIDIA GPU gets the driver's libraries.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_GPUS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_GPUS_H_

#include "unprivileged-agent/cli/doctor_report.h"

namespace drawbridge {

Diagnosis CheckGpuLibraries(const Patient& patient);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_GPUS_H_
