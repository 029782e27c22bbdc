#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_CHOICE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_CHOICE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/cpu/cpu_layout.h"
#include "unprivileged-agent/cpu/cpu_topology.h"

namespace drawbridge {

// The CPUs for each device of a claim, in order. Aborted if other claims still
// hold what it needs, which may soon change.
absl::StatusOr<std::vector<v1::CpuGrant>> ChooseCpus(
    const v1::CpuConfig& config, const CpuTopology& topology,
    const std::vector<CpuDevice>& layout, const v1::CpuPool& pool,
    const std::vector<AllocatedDevice>& allocated);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_CHOICE_H_
