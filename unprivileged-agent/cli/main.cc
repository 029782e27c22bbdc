// drawbridge: the command line.

#include <csignal>
#include <string>

#include "base/command_line.h"
#include "base/text.h"
#include "unprivileged-agent/cli/cdi_command.h"
#include "unprivileged-agent/cli/claims_command.h"
#include "unprivileged-agent/cli/completion_command.h"
#include "unprivileged-agent/cli/coordinate_command.h"
#include "unprivileged-agent/cli/devices_command.h"
#include "unprivileged-agent/cli/doctor_command.h"
#include "unprivileged-agent/cli/job_command.h"
#include "unprivileged-agent/cli/leases_command.h"
#include "unprivileged-agent/cli/peers_command.h"
#include "unprivileged-agent/cli/topology_command.h"
#include "unprivileged-agent/cli/uninstall_command.h"
#include "unprivileged-agent/cli/validate_command.h"
#include "unprivileged-agent/cli/why_command.h"

int main(int argc, char** argv) {
  // A host helper that hangs up is reported, and does not end the program.
  if (std::signal(SIGPIPE, SIG_IGN) == SIG_ERR) return 1;
  const std::string name = argc > 1 ? argv[1] : "";
  if (name == "why") return drawbridge::WhyCommand(argc - 1, argv + 1);
  if (name == "claims") return drawbridge::ClaimsCommand(argc - 1, argv + 1);
  if (name == "devices") return drawbridge::DevicesCommand(argc - 1, argv + 1);
  if (name == "topology")
    return drawbridge::TopologyCommand(argc - 1, argv + 1);
  if (name == "validate")
    return drawbridge::ValidateCommand(argc - 1, argv + 1);
  if (name == "leases") return drawbridge::LeasesCommand(argc - 1, argv + 1);
  if (name == "peers") return drawbridge::PeersCommand(argc - 1, argv + 1);
  if (name == "doctor") return drawbridge::DoctorCommand(argc - 1, argv + 1);
  if (name == "job") return drawbridge::JobCommand(argc - 1, argv + 1);
  if (name == "coordinate")
    return drawbridge::CoordinateCommand(argc - 1, argv + 1);
  if (name == "cdi") return drawbridge::CdiCommand(argc - 1, argv + 1);
  if (name == "uninstall")
    return drawbridge::UninstallCommand(argc - 1, argv + 1);
  if (name == "completion")
    return drawbridge::CompletionCommand(argc - 1, argv + 1);

  const drawbridge::CommandLine command{
      .program = "drawbridge",
      .usage = "COMMAND [FLAG...]",
      .summary =
          "Commands:\n"
          "  why         Say why a pod waits, and how to fix it.\n"
          "  claims      List which pod holds which device.\n"
          "  devices     Show what this machine would publish.\n"
          "  topology    Draw the NUMA nodes, CPUs, NICs and GPUs.\n"
          "  validate    Check manifests against the admission rules.\n"
          "  doctor      Check a host or a node, and say how to fix it.\n"
          "  peers       Show which nodes are reached by the tunnel, and why.\n"
          "  leases      List or revoke what the host helper has lent.\n"
          "  job         Start or end a batch job, in a prolog or an epilog.\n"
          "  cdi         Fit this host's CDI specs to a rootless node.\n"
          "  uninstall   Remove what an installation has left behind.\n"
          "  completion  Print the completion script for a shell.\n\n"
          "Each command has its own --help."};
  if (name.starts_with('-')) drawbridge::ParseOrExit(command, argc, argv);
  drawbridge::ExitWithUsageError(
      command, name.empty() ? "give a command"
                            : "unknown command " + drawbridge::Quoted(name));
}
