#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_COORDINATE_COMMAND_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_COORDINATE_COMMAND_H_

namespace drawbridge {

int CoordinateCommand(int argc, char** argv);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_COORDINATE_COMMAND_H_
