// How each mode divides a node's CPUs into devices.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_LAYOUT_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_LAYOUT_H_

#include <string>
#include <vector>

#include "base/cpu_set.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/cpu/cpu_topology.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

struct CpuDevice {
  std::string name;
  CpuSet cpus;

  // What the helper records with CPUs that are taken from it.
  std::string id() const { return "cpus/" + name; }
};

std::vector<CpuDevice> LayOutCpus(const v1::CpuConfig& config,
                                  const CpuTopology& topology,
                                  const CpuSet& offered);

// With dra-driver-cpu's attributes and capacity.
Offer CpuOffer(const v1::CpuConfig& config, const CpuTopology& topology,
               const CpuDevice& device);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CPU_CPU_LAYOUT_H_
