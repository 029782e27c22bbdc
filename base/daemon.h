#ifndef DRAWBRIDGE_BASE_DAEMON_H_
#define DRAWBRIDGE_BASE_DAEMON_H_

namespace drawbridge {

// Sends logs to standard error, and holds back the signals that WaitForSignal
// reports. Call it before any thread starts.
void InitDaemon(const char* program);

enum class DaemonSignal { kStop, kReload };

// kReload for SIGHUP; kStop for SIGINT and SIGTERM.
DaemonSignal WaitForSignal();

// For programs that have nothing to reload.
void WaitForStopSignal();

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_DAEMON_H_
