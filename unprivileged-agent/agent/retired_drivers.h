#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_RETIRED_DRIVERS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_RETIRED_DRIVERS_H_

#include <set>
#include <string>

#include "unprivileged-agent/agent/driver.h"

namespace drawbridge {

// A pod cannot end until its claims' drivers have unprepared them. So this
// serves each driver name that the node no longer has, for that alone, until
// the pods that it prepared claims for have gone. It also deletes that name's
// slices.
void ServeRetiredDrivers(const AgentContext& context,
                         const std::set<std::string>& current);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_RETIRED_DRIVERS_H_
