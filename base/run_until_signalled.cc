#include "base/run_until_signalled.h"

#include <unistd.h>

#include <csignal>
#include <functional>
#include <stop_token>
#include <thread>

#include "absl/status/status.h"
#include "base/daemon.h"

namespace drawbridge {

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

}  // namespace drawbridge
