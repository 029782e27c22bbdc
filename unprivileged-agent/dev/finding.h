#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_FINDING_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_FINDING_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/dev/configuration.h"

namespace drawbridge {

// A device as a handler reports it.
struct FoundDevice {
  // Unique within its handler, and as lasting as that can make it.
  std::string id;
  // Several nodes can see it.
  bool is_shared = false;
  Properties properties;
  // Only its nodes and mounts.
  v1::DevGrant access;
  // A PCI function that it hangs below.
  std::string pci_address;
};

// What one configuration finds on one node.
struct Finding {
  std::vector<FoundDevice> devices;
  // Why the list cannot be trusted to be whole.
  absl::Status error;
  // Why something that matched is not offered.
  std::vector<std::string> notes;
  // No handler of its name has registered on the node.
  bool lacks_handler = false;
};

// The node that each path of /dev leads to, for those that may be handed out.
using NodesByPath = std::map<std::string, std::string>;

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_FINDING_H_
