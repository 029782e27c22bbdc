#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_FUNCTION_RESET_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_FUNCTION_RESET_H_

#include <future>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/sysfs.h"

namespace drawbridge {

// Binds a PCI function's driver again, on a thread of its own. A driver can
// block for ever while it lets go, so nothing waits for that thread, not even
// the process's exit.
class FunctionReset {
 public:
  static absl::StatusOr<FunctionReset> Start(const Sysfs& sysfs,
                                             const std::string& address,
                                             const std::string& driver);

  // Nothing while it is running.
  std::optional<absl::Status> result() const;

 private:
  FunctionReset() = default;

  std::shared_future<absl::Status> result_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_LENDING_FUNCTION_RESET_H_
