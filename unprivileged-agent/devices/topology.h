#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_TOPOLOGY_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_TOPOLOGY_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/cpu_set.h"
#include "base/sysfs.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {

inline constexpr char kNumaNodeAttribute[] = "resource.kubernetes.io/numaNode";
inline constexpr char kDraNetNumaNodeAttribute[] = "dra.net/numaNode";
inline constexpr char kPcieRootAttribute[] = "resource.kubernetes.io/pcieRoot";

// The CPUs of each NUMA node, also of those that have none.
std::map<int, CpuSet> ReadNumaNodes(const Sysfs& sysfs);

// A set that sysfs has as a list, or else as a mask in hex.
CpuSet ReadCpuSet(const Sysfs& sysfs, const std::string& list_path,
                  const std::string& mask_path);

// The operator's switches for NUMA attributes.
class NumaRules {
 public:
  NumaRules() = default;
  NumaRules(v1::TopologyConfig config, Sysfs sysfs)
      : config_(std::move(config)), sysfs_(std::move(sysfs)) {}

  // CPUs are on their own node alone, so they never get a list.
  void Apply(bool are_cpus, std::vector<Offer>* offers) const;

 private:
  std::vector<int64_t> NearNodes(int64_t node,
                                 const std::map<int, CpuSet>& nodes) const;

  v1::TopologyConfig config_;
  Sysfs sysfs_;
};

// The attributes by which a claim matches devices of different drivers, for the
// PCI function at `address`. What is unknown is left out.
std::vector<Attribute> PciTopology(const Sysfs& sysfs,
                                   const std::string& address);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEVICES_TOPOLOGY_H_
