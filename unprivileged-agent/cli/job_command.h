#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_JOB_COMMAND_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_JOB_COMMAND_H_

namespace drawbridge {

int JobCommand(int argc, char** argv);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_JOB_COMMAND_H_
