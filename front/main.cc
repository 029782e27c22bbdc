// drawbridge-front: speaks gRPC with users for the root process, in one
// confined process for each of them.

#include <unistd.h>

#include "absl/status/status.h"
#include "base/command_line.h"
#include "base/daemon.h"
#include "confinement/privileges.h"
#include "front/starter.h"

int main(int argc, char** argv) {
  const drawbridge::CommandLine command{
      .program = "drawbridge-front",
      .usage = "",
      .summary =
          "Serves users' connections for drawbridge-host-helper, which starts "
          "it."};
  drawbridge::ParseOrExit(command, argc, argv);
  drawbridge::InitDaemon(command.program);
  absl::Status status = drawbridge::LeaveRoot(drawbridge::kFrontUid);
  if (status.ok()) status = drawbridge::RunStarter(STDIN_FILENO);
  return drawbridge::ExitStatus(command, status);
}
