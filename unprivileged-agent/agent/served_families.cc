#include "unprivileged-agent/agent/served_families.h"

#include <memory>
#include <utility>
#include <vector>

#include "base/sysfs.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/cpu/cpu_family.h"
#include "unprivileged-agent/cpu/cpu_refiner.h"
#include "unprivileged-agent/dev/dev_family.h"
#include "unprivileged-agent/gpu/gpu_family.h"
#include "unprivileged-agent/gpu/gpu_refiner.h"
#include "unprivileged-agent/net/net_family.h"
#include "unprivileged-agent/net/net_refiner.h"

namespace drawbridge {

std::vector<ServedFamily> ServedFamilies(const AgentContext& context) {
  const v1::NodeConfig& config = *context.config;
  std::vector<ServedFamily> served;
  if (config.net().enabled())
    served.push_back(
        {std::make_unique<NetFamily>(config.net(), Sysfs()),
         std::make_unique<NetRefiner>(config.net(), context.helper, context.api,
                                      context.name_space, context.node_name),
         /*has_quotas=*/true});
  if (config.cpu().enabled()) {
    auto cpus = std::make_unique<CpuFamily>(config.cpu(), Sysfs());
    auto refiner = std::make_unique<CpuRefiner>(config, cpus.get(), context.api,
                                                context.helper);
    served.push_back({std::move(cpus), std::move(refiner)});
  }
  if (config.gpu().enabled())
    served.push_back({std::make_unique<GpuFamily>(config.gpu(), ""),
                      std::make_unique<GpuRefiner>(context.helper)});
  if (config.dev().enabled())
    served.push_back(
        {std::make_unique<DevFamily>(config.dev(), context.discovery),
         std::make_unique<DevRefiner>(context.discovery, context.helper)});
  return served;
}

}  // namespace drawbridge
