#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_COMMAND_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_COMMAND_H_

namespace drawbridge {

// `drawbridge doctor`. Returns the exit status.
int DoctorCommand(int argc, char** argv);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_COMMAND_H_
