#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_SYSTEM_CALLS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_SYSTEM_CALLS_H_

#include <cstdint>

#include "confinement/system_calls.h"
namespace drawbridge {

// What the node's helper does, by its configuration.
struct SystemCallNeeds {
  // Lends links, probes for their addresses, and hears routers.
  bool has_network = false;
  // Starts the DHCP client, which inherits the filter.
  bool runs_dhcp_client = false;
  // Starts drawbridge-settings, to read GPU vendors' CDI specs.
  bool reads_vendor_cdi = false;
  bool makes_device_nodes = false;
};

SystemCallFilter NodeHelperFilter(
    SystemCallNeeds needs, uint32_t architecture = seccomp_arch_native());

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_SYSTEM_CALLS_H_
