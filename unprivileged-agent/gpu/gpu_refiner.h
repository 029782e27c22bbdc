#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_GPU_GPU_REFINER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_GPU_GPU_REFINER_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/grant_refiner.h"
#include "unprivileged-agent/claims/helper_client.h"

namespace drawbridge {

// Warns of an NVIDIA GPU that a pod gets without its libraries.
class GpuRefiner final : public GrantRefiner {
 public:
  explicit GpuRefiner(const HelperClient* helper) : helper_(helper) {}

  absl::Status Refine(const Allocation& /*allocation*/,
                      v1::GrantRequest* /*request*/,
                      std::string* /*warning*/) override {
    return absl::OkStatus();
  }

  std::optional<Warning> Review(const v1::GrantRequest& request,
                                const v1::GrantResponse& response) override;

 private:
  const HelperClient* helper_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_GPU_GPU_REFINER_H_
