#ifndef DRAWBRIDGE_BATCH_RUN_THIS_HOST_H_
#define DRAWBRIDGE_BATCH_RUN_THIS_HOST_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/unique_fd.h"
#include "batch/run/plan.h"
#include "batch/run/reservations.h"
#include "batch/run/steps.h"
#include "batch/run/task.h"

namespace drawbridge {

// What a run has of this host: its folder, its ports and its CPUs.
class ThisHost {
 public:
  ThisHost();

  // Makes the run's folder and reservations, and tells `steps` of them. The
  // folder stays locked while this process lives, and the step "begin" waits
  // for that to end.
  absl::StatusOr<HostFacts> Claim(const Task& task, PortRange ports,
                                  Steps* steps);

  // Lets go of the ports that were not chosen, and tells `steps` the rest.
  void Adopt(const Task& task, int first_port, int network, Steps* steps);

  const std::string& name() const { return name_; }
  // Empty before Claim.
  const std::string& folder() const { return folder_; }

 private:
  std::string name_;
  std::string folder_;
  UniqueFd lock_;
  Reservations reservations_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_RUN_THIS_HOST_H_
