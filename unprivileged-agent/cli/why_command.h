#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_WHY_COMMAND_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_WHY_COMMAND_H_

namespace drawbridge {

// `drawbridge why`.
int WhyCommand(int argc, char** argv);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_WHY_COMMAND_H_
