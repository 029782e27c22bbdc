// The agent's pod has the node's address. On Usernetes that is the host's,
// which passes on only a few ports. So a relay in the pod network serves the
// agent's metrics there, and reads them from a Unix socket.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_METRICS_METRICS_RELAY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_METRICS_METRICS_RELAY_H_

#include <functional>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "base/unique_fd.h"

namespace drawbridge {

inline constexpr char kMetricsContentType[] = "text/plain; version=0.0.4";

// The agent's end: writes `text` to each connection of `listener` and closes
// it, until `stop` is requested.
void ServeMetricsSocket(const UniqueFd& listener,
                        const std::function<std::string()>& text,
                        const std::stop_token& stop);

// The relay's end: serves /metrics at `http_address` from the agent's socket.
absl::Status RelayMetrics(const std::string& socket_path,
                          const std::string& http_address,
                          const std::stop_token& stop);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_METRICS_METRICS_RELAY_H_
