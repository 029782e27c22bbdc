#include "unprivileged-agent/controller/leadership.h"

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "glog/logging.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr char kLedByAnother[] = "drawbridge.dra/led-by-another";

absl::Status LedByAnotherError() {
  absl::Status status = absl::UnavailableError("another replica leads");
  status.SetPayload(kLedByAnother, absl::Cord());
  return status;
}

}  // namespace

bool IsLedByAnother(const absl::Status& status) {
  return status.GetPayload(kLedByAnother).has_value();
}

Leadership::Leadership(ApiClient* api, const std::string& name_space,
                       std::string identity)
    : api_(api),
      collection_(LeasesPath(name_space)),
      identity_(std::move(identity)) {}

absl::Status Leadership::Lead() {
  const absl::Time now = absl::Now();
  if (now - renewed_ < kPatience / 3) return absl::OkStatus();
  const absl::StatusOr<Json> stored = api_->Get(Path());
  if (!absl::IsNotFound(stored.status())) RETURN_IF_ERROR(stored.status());
  Json lease = stored.value_or(Json{{"apiVersion", "coordination.k8s.io/v1"},
                                    {"kind", "Lease"},
                                    {"metadata", {{"name", kName}}}});
  const std::string holder = TextAt(lease, "spec.holderIdentity");
  if (!holder.empty() && holder != identity_) {
    // By our own clock, which need not agree with the holder's.
    if (const std::string version = TextAt(lease, "metadata.resourceVersion");
        std::exchange(waiting_for_, version) != version)
      waiting_since_ = now;
    if (now - waiting_since_ < kPatience) return LedByAnotherError();
  }
  lease["spec"] = {{"holderIdentity", identity_},
                   {"leaseDurationSeconds", absl::ToInt64Seconds(kPatience)},
                   {"renewTime", absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", now,
                                                  absl::UTCTimeZone())}};
  const absl::Status status = (stored.ok() ? api_->Replace(Path(), lease)
                                           : api_->Create(collection_, lease))
                                  .status();
  if (absl::IsAborted(status)) return LedByAnotherError();
  RETURN_IF_ERROR(status);
  LOG_IF(INFO, holder != identity_) << "this replica now leads";
  renewed_ = now;
  return absl::OkStatus();
}

void Leadership::Resign() {
  if (renewed_ == absl::InfinitePast()) return;
  absl::StatusOr<Json> lease = api_->Get(Path());
  if (!lease.ok() || TextAt(*lease, "spec.holderIdentity") != identity_) return;
  (*lease)["spec"].erase("holderIdentity");
  LogIfError(api_->Replace(Path(), *lease).status(), "give up the lead");
}

}  // namespace drawbridge
