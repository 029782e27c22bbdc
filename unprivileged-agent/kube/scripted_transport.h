// For tests: an API server that gives prepared answers, in order.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_SCRIPTED_TRANSPORT_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_SCRIPTED_TRANSPORT_H_

#include <cstddef>
#include <deque>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "unprivileged-agent/kube/transport.h"

namespace drawbridge {

struct Script {
  std::deque<absl::StatusOr<ApiResponse>> responses;
  std::vector<std::string> paths;
  std::vector<absl::Duration> pauses;
  // Requested when the responses run out.
  std::stop_source end;
};

class ScriptedTransport final : public ApiTransport {
 public:
  explicit ScriptedTransport(Script* script) : script_(script) {}

  absl::StatusOr<ApiResponse> Send(const ApiRequest& request,
                                   const std::stop_token&) override {
    script_->paths.push_back(request.path);
    if (script_->responses.empty()) {
      script_->end.request_stop();
      return absl::CancelledError("");
    }
    absl::StatusOr<ApiResponse> response = script_->responses.front();
    script_->responses.pop_front();
    // Chunks never line up with events.
    for (size_t i = 0; request.on_data && response.ok() &&
                       response->code == 200 && i < response->body.size();
         i += 7) {
      if (!request.on_data(response->body.substr(i, 7))) break;
    }
    return response;
  }

  bool Pause(absl::Duration duration, const std::stop_token&) override {
    script_->pauses.push_back(duration);
    return true;
  }

 private:
  Script* script_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_SCRIPTED_TRANSPORT_H_
