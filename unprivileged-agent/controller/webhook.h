#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_WEBHOOK_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_WEBHOOK_H_

#include <cstddef>
#include <functional>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/admission/admission.h"
#include "unprivileged-agent/admission/guard_rules.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/http/http_server.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// The API server accepts objects of 3 MiB, and an update sends two.
inline constexpr size_t kMaxReviewSize = size_t{7} << 20;

// Serves POST /validate, /mutate, /guard, /check-guard and /uninstall, which
// take an AdmissionReview, and the two probes. Safe from any thread.
class Webhook {
 public:
  // Pods of `own_namespace` are neither judged nor filled in. Any pod is
  // guarded for its claims of `drivers`. `check_unused` is as CheckUnused.
  Webhook(const v1::NodeConfig& config, std::string own_namespace,
          ObjectSource* objects, std::set<std::string> drivers,
          std::function<absl::Status()> check_unused);

  HttpResponse Answer(const HttpRequest& request) const;

 private:
  // Each gives the fields of the review's response.
  absl::StatusOr<Json> Validate(const Json& request) const;
  absl::StatusOr<Json> Mutate(const Json& request) const;
  absl::StatusOr<Json> Guard(const Json& request) const;
  // Comes after every mutation, and refuses a pod that Guard has missed.
  absl::StatusOr<Json> CheckGuard(const Json& request) const;
  // For Helm's record that an uninstall has begun.
  absl::StatusOr<Json> Uninstall(const Json& request) const;
  absl::StatusOr<PodGuard> GuardFor(const Json& request) const;
  bool IsExempt(const Json& request) const;

  const Admission admission_;
  const bool only_warns_;
  const std::string own_namespace_;
  ObjectSource* objects_;
  const std::set<std::string> drivers_;
  const std::function<absl::Status()> check_unused_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_WEBHOOK_H_
