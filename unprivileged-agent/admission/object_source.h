#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_OBJECT_SOURCE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_OBJECT_SOURCE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// How many CPUs something has, at least and at most.
struct CpuRange {
  // Stands for no upper bound. Sums of it do not overflow.
  static constexpr int64_t kUnbounded = 1'000'000'000;

  static CpuRange Unknown() { return {1, kUnbounded}; }

  int64_t least = 0;
  int64_t most = 0;
};

// Where the rules look up what an object refers to: a cluster, or files.
class ObjectSource {
 public:
  virtual ~ObjectSource() = default;

  // A Pod, ResourceClaim, ResourceClaimTemplate or DeviceClass. NotFound if
  // there is none; any other failure means that we cannot tell.
  virtual absl::StatusOr<Json> Find(const std::string& kind,
                                    const std::string& name_space,
                                    const std::string& name) = 0;

  // At least those that name an extended resource.
  virtual absl::StatusOr<std::vector<Json>> DeviceClasses() {
    return std::vector<Json>();
  }

  // Of a device that is a whole core, cache or NUMA node. An empty `name` means
  // any of the driver's.
  virtual absl::StatusOr<CpuRange> DeviceSize(const std::string& driver,
                                              const std::string& name) = 0;

  // False if the cluster has dropped the node-allocatable mapping from the
  // driver's devices.
  virtual absl::StatusOr<bool> HasCpuMapping(const std::string& /*driver*/) {
    return true;
  }
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_OBJECT_SOURCE_H_
