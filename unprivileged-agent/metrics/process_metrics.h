#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_METRICS_PROCESS_METRICS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_METRICS_PROCESS_METRICS_H_

#include <string>

namespace drawbridge {

// The process_* metrics that every Prometheus client has, as they are now.
std::string ProcessMetricsText();

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_METRICS_PROCESS_METRICS_H_
