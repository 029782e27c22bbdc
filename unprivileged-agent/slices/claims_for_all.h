#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_CLAIMS_FOR_ALL_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_CLAIMS_FOR_ALL_H_

#include <atomic>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "base/change_signal.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Watches for claims that wait for all of a driver's devices, and tolerate no
// taint. The scheduler fails such a request for one tainted device, where it
// should pass over it.
class ClaimsForAll {
 public:
  // Tells `changes` when the answer of any() changes.
  ClaimsForAll(ApiClient* api, std::string driver, ChangeSignal* changes)
      : api_(api),
        driver_(std::move(driver)),
        changes_(changes),
        thread_([this](const std::stop_token& stop) { Follow(stop); }) {}

  bool any() const { return any_; }

 private:
  void Follow(const std::stop_token& stop);
  bool IsWaiting(const Json& claim) const;

  ApiClient* api_;
  const std::string driver_;
  ChangeSignal* changes_;
  std::atomic<bool> any_ = false;
  std::jthread thread_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_CLAIMS_FOR_ALL_H_
