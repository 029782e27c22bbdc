// Works out which ResourceSlices a pool should have. It does no I/O.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_SLICE_PLAN_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_SLICE_PLAN_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

inline constexpr size_t kMaxDevicesPerSlice = 128;
// Once any device has a taint or a list attribute.
inline constexpr size_t kMaxDevicesPerAdvancedSlice = 64;

// One driver's devices on one node. The pool is named after the node.
struct Pool {
  std::string driver;
  std::string node_name;
  // Of the Node, which owns the slices; empty for no owner.
  std::string node_uid;
  // For the first slice. Their keys are those that kube/labels.h has for it.
  std::map<std::string, std::string> annotations;
};

using SlicesByName = std::map<std::string, Json>;

struct SlicePlan {
  // Names of existing slices.
  std::vector<std::string> to_delete;
  // Whole objects. Those that replace a slice carry its resourceVersion.
  std::vector<Json> to_write;
  int64_t generation = 0;
};

// `devices` are entries of spec.devices. Each stays in the slice where it is,
// and a slice has them in this order. The generation rises past
// `last_generation` and every existing one, unless a single write does the
// whole change.
SlicePlan PlanSlices(const Pool& pool, const std::vector<Json>& devices,
                     const SlicesByName& existing, int64_t last_generation);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_SLICE_PLAN_H_
