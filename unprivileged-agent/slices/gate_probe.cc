#include "unprivileged-agent/slices/gate_probe.h"

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/slices/slice_plan.h"

namespace drawbridge {

bool GateProbe::Keeps(const Json& fields) {
  absl::MutexLock lock(&mutex_);
  const std::string& name = fields.begin().key();
  if (!kept_.contains(name)) kept_[name] = Ask(fields);
  return kept_[name];
}

bool GateProbe::Forget() {
  absl::MutexLock lock(&mutex_);
  return !std::exchange(kept_, {}).empty();
}

bool GateProbe::Ask(const Json& fields) const {
  Json device = fields;
  device["name"] = "probe";
  Json slice = PlanSlices(pool_, {device}, {}, 0).to_write.front();
  slice["metadata"] = {{"generateName", "probe-"}};
  Backoff backoff(absl::Milliseconds(100), absl::Seconds(10));
  while (true) {
    const absl::StatusOr<Json> stored =
        api_->Create(absl::StrCat(kSlicesPath, "?dryRun=All"), slice);
    if (stored.ok())
      return JsonAt(*stored, "spec.devices[0]").contains(fields.begin().key());
    LogIfError(stored.status(),
               "ask whether the cluster has the field " + fields.begin().key());
    // Any other failure would keep every slice from being written as well.
    if (absl::IsInvalidArgument(stored.status()) ||
        !SleepUnlessStopped(backoff.Next(), stop_))
      return false;
  }
}

}  // namespace drawbridge
