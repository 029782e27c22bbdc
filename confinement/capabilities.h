#ifndef DRAWBRIDGE_CONFINEMENT_CAPABILITIES_H_
#define DRAWBRIDGE_CONFINEMENT_CAPABILITIES_H_

#include <vector>

#include "absl/status/statusor.h"

namespace drawbridge {

// Keeps the `needed` capabilities, drops the rest for good, and reads the
// result back. Capabilities are per thread, so call it before any starts.
//
// Keeps the `further` ones too if the process has them all; returns true if so.
absl::StatusOr<bool> KeepOnlyCapabilities(const std::vector<int>& needed,
                                          const std::vector<int>& further = {});

}  // namespace drawbridge

#endif  // DRAWBRIDGE_CONFINEMENT_CAPABILITIES_H_
