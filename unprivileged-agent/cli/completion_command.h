#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_COMPLETION_COMMAND_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_COMPLETION_COMMAND_H_

namespace drawbridge {

// `drawbridge completion`. Returns the exit status.
int CompletionCommand(int argc, char** argv);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_COMPLETION_COMMAND_H_
