#include "base/daemon.h"

#include <malloc.h>
#include <unistd.h>

#include <csignal>

#include "absl/synchronization/mutex.h"
#include "glog/logging.h"

namespace drawbridge {
namespace {

sigset_t HandledSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, signal);
  return signals;
}

}  // namespace

void InitDaemon(const char* program) {
  FLAGS_logtostderr = true;
  google::InitGoogleLogging(program);
  // Debian's Abseil would record every lock in a graph. TSan checks their
  // order.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // The threads mostly sleep, and each further arena would hold on to memory.
  mallopt(M_ARENA_MAX, 1);
  sigset_t signals = HandledSignals();
  sigaddset(&signals, SIGPIPE);
  CHECK(pthread_sigmask(SIG_BLOCK, &signals, nullptr) == 0);
}

DaemonSignal WaitForSignal() {
  sigset_t signals = HandledSignals();
  int signal = 0;
  CHECK(sigwait(&signals, &signal) == 0);
  return signal == SIGHUP ? DaemonSignal::kReload : DaemonSignal::kStop;
}

void WaitForStopSignal() {
  while (WaitForSignal() != DaemonSignal::kStop) continue;
}

}  // namespace drawbridge
