#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_GATE_PROBE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_GATE_PROBE_H_

#include <map>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/slices/slice_plan.h"

namespace drawbridge {

// Finds out which fields of a device the cluster keeps, and so which feature
// gates it has on, by dry runs that store nothing. Safe from any thread.
class GateProbe {
 public:
  GateProbe(ApiClient* api, Pool pool, std::stop_token stop)
      : api_(api), pool_(std::move(pool)), stop_(std::move(stop)) {}

  // Asks once. It waits for an answer, until stopped.
  bool Keeps(const Json& fields);

  // For a server that may have been upgraded. False if nothing was known.
  bool Forget();

 private:
  bool Ask(const Json& fields) const;

  ApiClient* api_;
  const Pool pool_;
  const std::stop_token stop_;
  absl::Mutex mutex_;
  // By the name of the first field.
  std::map<std::string, bool> kept_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_SLICES_GATE_PROBE_H_
