#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBELET_RIVAL_DRIVERS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBELET_RIVAL_DRIVERS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace drawbridge {

// Fails if a plugin of the node, other than in the agent's own folder, is
// serving one of `drivers`. It asks those whose sockets this process can reach.
absl::Status RequireNoRival(const std::string& kubelet_root,
                            const std::vector<std::string>& drivers);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBELET_RIVAL_DRIVERS_H_
