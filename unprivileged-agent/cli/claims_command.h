#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CLAIMS_COMMAND_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CLAIMS_COMMAND_H_

namespace drawbridge {

// `drawbridge claims`.
int ClaimsCommand(int argc, char** argv);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CLAIMS_COMMAND_H_
