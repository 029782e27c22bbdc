#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_LEASES_COMMAND_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_LEASES_COMMAND_H_

namespace drawbridge {

// `drawbridge leases`. argv[0] is the command's name. Returns the exit status.
int LeasesCommand(int argc, char** argv);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_LEASES_COMMAND_H_
