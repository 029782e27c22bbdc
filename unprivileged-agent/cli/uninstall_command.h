#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_UNINSTALL_COMMAND_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_UNINSTALL_COMMAND_H_

namespace drawbridge {

// `drawbridge uninstall`. Returns the exit status.
int UninstallCommand(int argc, char** argv);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_UNINSTALL_COMMAND_H_
