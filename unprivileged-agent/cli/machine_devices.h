#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_MACHINE_DEVICES_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_MACHINE_DEVICES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/command_line.h"
#include "base/default_paths.h"
#include "base/this_node.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// Where the command line looks for devices.
struct Machine {
  // A captured tree; empty for this machine.
  std::string sysroot;
  std::string host_socket = kDefaultHostHelperSocket;
  std::string node_name = DefaultNodeName();

  std::vector<Flag> Flags();
};

// What the helper would find there, with the caller's own rights: every
// family's devices, also those that are withheld.
absl::StatusOr<v1::Inventory> DiscoverDevices(const Machine& machine,
                                              const v1::NodeConfig& config);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_MACHINE_DEVICES_H_
