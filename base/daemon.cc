#include "base/daemon.h"

#include <malloc.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>
#include <stop_token>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/synchronization/mutex.h"
#include "base/files.h"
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
  // The threads mostly sleep, and an arena for each would hold on to memory.
  mallopt(M_ARENA_MAX, 2);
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

absl::Status RunUntilSignalled(
    const std::function<absl::Status(const std::stop_token&)>& work) {
  absl::Status status;
  std::jthread worker([&](const std::stop_token& stop) {
    status = work(stop);
    kill(getpid(), SIGTERM);  // Wakes the main thread after a failure.
  });
  WaitForStopSignal();
  worker.request_stop();
  worker.join();
  return status;
}

std::string DefaultNodeName() {
  std::array<char, 256> name = {};
  gethostname(name.data(), name.size() - 1);
  return absl::AsciiStrToLower(name.data());
}

bool IsInUserNamespace() {
  static const bool kMapsEveryUid =
      ReadValue("/proc/self/uid_map").ends_with(" 4294967295");
  return !kMapsEveryUid;
}

}  // namespace drawbridge
