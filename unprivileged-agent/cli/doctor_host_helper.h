// The check of the host helper's socket, and of what its policy grants.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_HOST_HELPER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_HOST_HELPER_H_

#include "unprivileged-agent/cli/doctor_report.h"

namespace drawbridge {

Diagnosis CheckHostHelper(const Patient& patient);

// Whether it would compete with the restoring of a link.
Diagnosis CheckNetworkManager(const Patient& patient);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_HOST_HELPER_H_
