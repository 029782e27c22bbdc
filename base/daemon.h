#ifndef DRAWBRIDGE_BASE_DAEMON_H_
#define DRAWBRIDGE_BASE_DAEMON_H_

#include <functional>
#include <stop_token>
#include <string>

#include "absl/status/status.h"

namespace drawbridge {

// Sends logs to standard error, and holds back the signals that WaitForSignal
// reports. Call it before any thread starts.
void InitDaemon(const char* program);

enum class DaemonSignal { kStop, kReload };

// kReload for SIGHUP; kStop for SIGINT and SIGTERM.
DaemonSignal WaitForSignal();

// For programs that have nothing to reload.
void WaitForStopSignal();

// Runs `work` until it ends. A signal to stop asks it to.
absl::Status RunUntilSignalled(
    const std::function<absl::Status(const std::stop_token&)>& work);

// The host name in lower case, which is how the kubelet names a node.
std::string DefaultNodeName();

// As a rootless node and all that runs in it is.
bool IsInUserNamespace();

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_DAEMON_H_
