#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_REFINER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_REFINER_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "proto/helper.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/claims/grant_refiner.h"
#include "unprivileged-agent/claims/helper_client.h"
#include "unprivileged-agent/cpu/cpu_family.h"
#include "unprivileged-agent/cpu/cpu_layout.h"
#include "unprivileged-agent/kube/api_client.h"

namespace drawbridge {

// Applies the admission rules as the last defence, and chooses a claim's CPUs.
class CpuRefiner final : public GrantRefiner {
 public:
  CpuRefiner(v1::NodeConfig config, const CpuFamily* family, ApiClient* api,
             const HelperClient* helper)
      : config_(std::move(config)),
        family_(family),
        api_(api),
        helper_(helper) {}

  absl::Status Refine(const Allocation& allocation, v1::GrantRequest* request,
                      std::string* warning) override;

 private:
  absl::Status ApplyRules(const Allocation& allocation,
                          const std::vector<CpuDevice>& layout,
                          std::string* warning) const;

  const v1::NodeConfig config_;
  const CpuFamily* family_;
  ApiClient* api_;
  const HelperClient* helper_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_REFINER_H_
