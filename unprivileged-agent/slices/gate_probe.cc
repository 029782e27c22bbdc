#include "unprivileged-agent/slices/gate_probe.h"

#include <stop_token>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/slices/slice_plan.h"

namespace drawbridge {

bool KeepsDeviceFields(ApiClient* api, const Pool& pool, const Json& fields,
                       const std::stop_token& stop) {
  Json device = fields;
  device["name"] = "probe";
  Json slice = PlanSlices(pool, {device}, {}, 0).to_write.front();
  slice["metadata"] = {{"generateName", "probe-"}};
  Backoff backoff(absl::Milliseconds(100), absl::Seconds(10));
  while (true) {
    const absl::StatusOr<Json> stored =
        api->Create(absl::StrCat(kSlicesPath, "?dryRun=All"), slice);
    if (stored.ok())
      return JsonAt(*stored, "spec.devices[0]").contains(fields.begin().key());
    LogIfError(stored.status(),
               "ask whether the cluster has the field " + fields.begin().key());
    // Any other failure would keep every slice from being written as well.
    if (absl::IsInvalidArgument(stored.status()) ||
        !SleepUnlessStopped(backoff.Next(), stop))
      return false;
  }
}

}  // namespace drawbridge
