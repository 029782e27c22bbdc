#include "unprivileged-agent/cli/topology_command.h"

#include <iostream>

#include "absl/status/status.h"
#include "base/command_line.h"
#include "base/status.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "settings/node_config.h"
#include "unprivileged-agent/cli/machine_devices.h"
#include "unprivileged-agent/cli/topology_tree.h"

namespace drawbridge {
namespace {

absl::Status PrintTopology(const Machine& machine) {
  ASSIGN_OR_RETURN(const v1::NodeConfig defaults, LoadNodeConfig("", ""));
  ASSIGN_OR_RETURN(const v1::Inventory devices,
                   DiscoverDevices(machine, defaults));
  std::cout << DrawTopology(machine.sysroot, devices);
  return absl::OkStatus();
}

}  // namespace

int TopologyCommand(int argc, char** argv) {
  Machine machine;
  const CommandLine command{.program = "drawbridge topology",
                            .usage = "[FLAG...]",
                            .summary =
                                "Draws this machine as a tree: NUMA nodes, "
                                "their CPUs, PCIe roots, NICs and GPUs.",
                            .flags = machine.Flags()};
  ParseOrExit(command, argc, argv);
  return ExitStatus(command, PrintTopology(machine));
}

}  // namespace drawbridge
