#ifndef DRAWBRIDGE_BASE_RUN_UNTIL_SIGNALLED_H_
#define DRAWBRIDGE_BASE_RUN_UNTIL_SIGNALLED_H_

#include <functional>
#include <stop_token>

#include "absl/status/status.h"
namespace drawbridge {

// Runs `work` until it ends. A signal to stop asks it to.
absl::Status RunUntilSignalled(
    const std::function<absl::Status(const std::stop_token&)>& work);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_RUN_UNTIL_SIGNALLED_H_
