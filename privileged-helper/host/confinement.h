// All that the root process may do once it has started.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CONFINEMENT_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CONFINEMENT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "confinement/allowed_paths.h"
#include "confinement/system_calls.h"
namespace drawbridge {

// The root process can make only netlink sockets and connected pairs, can
// connect to nothing, and can run no program.
SystemCallFilter RootProcessFilter(
    uint32_t architecture = seccomp_arch_native());

// `own_folders` are where the root process keeps its leases and its socket.
AllowedPaths RootProcessPaths(const std::string& policy_path,
                              const std::string& socket_folder,
                              std::vector<std::string> own_folders);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CONFINEMENT_H_
