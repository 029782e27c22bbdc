#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_BUILT_IN_HANDLERS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_BUILT_IN_HANDLERS_H_

#include <string>

#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/dev/finding.h"

namespace drawbridge {

// `root` holds the "sys" and "run" folders; empty means this machine.
Finding FindByUdevRules(const Configuration& configuration,
                        const std::string& root);

// A device for each node that a glob matches, and one with all the nodes below
// each folder that it matches.
Finding FindByPaths(const Configuration& configuration,
                    const NodesByPath& nodes);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_BUILT_IN_HANDLERS_H_
