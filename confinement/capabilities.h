#ifndef DRAWBRIDGE_CONFINEMENT_CAPABILITIES_H_
#define DRAWBRIDGE_CONFINEMENT_CAPABILITIES_H_

#include <vector>

#include "absl/status/statusor.h"

namespace drawbridge {

// Keeps the `needed` capabilities, drops the rest for good, and reads the
// result back. Capabilities are per thread, so call it before any starts.
//
// It also keeps `further` ones if it has them all, and says whether it does.
absl::StatusOr<bool> KeepOnlyCapabilities(const std::vector<int>& needed,
                                          const std::vector<int>& further = {});

}  // namespace drawbridge

#endif  // DRAWBRIDGE_CONFINEMENT_CAPABILITIES_H_
