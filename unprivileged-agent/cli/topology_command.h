#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_TOPOLOGY_COMMAND_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_TOPOLOGY_COMMAND_H_

namespace drawbridge {

// `drawbridge topology`. argv[0] is the command's name. Returns the exit
// status.
int TopologyCommand(int argc, char** argv);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_TOPOLOGY_COMMAND_H_
