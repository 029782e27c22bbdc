#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_CLAIMS_FOR_ALL_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_CLAIMS_FOR_ALL_H_

#include <atomic>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "absl/status/statusor.h"
#include "base/change_signal.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/slices/slice_plan.h"

namespace drawbridge {

// Watches for pods that wait for all of a pool's devices. The scheduler fails
// such a request for one tainted device, where it should pass over it.
class ClaimsForAll {
 public:
  // Tells `changes` when the answer of have_their_turn() changes.
  ClaimsForAll(ApiClient* api, Pool pool, ChangeSignal* changes)
      : api_(api),
        pool_(std::move(pool)),
        changes_(changes),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  // Whether tainted devices should be out of sight now. A pod may wait for
  // another reason, so these alternate with the claims that tolerate the taint.
  bool have_their_turn() const { return have_their_turn_; }

 private:
  void Run(const std::stop_token& stop);
  absl::StatusOr<bool> WantsAll(const Json& pod) const;

  ApiClient* api_;
  const Pool pool_;
  ChangeSignal* changes_;
  std::atomic<bool> have_their_turn_ = false;
  std::jthread thread_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_CLAIMS_FOR_ALL_H_
