#include "base/daemon.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <string>

#include "absl/strings/ascii.h"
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

std::string DefaultNodeName() {
  std::array<char, 256> name = {};
  gethostname(name.data(), name.size() - 1);
  return absl::AsciiStrToLower(name.data());
}

}  // namespace drawbridge
