#include "unprivileged-agent/controller/webhook.h"

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "proto/settings.pb.h"
#include "rules/problems.h"
#include "unprivileged-agent/admission/cpu_rules.h"
#include "unprivileged-agent/admission/guard_rules.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/admission/pod_cpus.h"
#include "unprivileged-agent/admission/pod_rules.h"
#include "unprivileged-agent/families/families.h"
#include "unprivileged-agent/http/http_server.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

namespace {

bool IsNewPod(const Json& request) {
  return TextAt(request, "object.kind") == "Pod" &&
         JsonAt(request, "oldObject").is_null();
}

Json Allowed(const Json& patch = Json::array()) {
  Json answer = {{"allowed", true}};
  if (!patch.empty())
    answer.update({{"patchType", "JSONPatch"},
                   {"patch", absl::Base64Escape(DumpJson(patch))}});
  return answer;
}

Json Forbidden(const std::string& reason) {
  return {{"allowed", false}, {"status", {{"code", 403}, {"message", reason}}}};
}

}  // namespace

Webhook::Webhook(const v1::NodeConfig& config, std::string own_namespace,
                 ObjectSource* objects, std::set<std::string> drivers,
                 std::function<absl::Status()> check_unused)
    : admission_(CpuRules(config), AllFamilies(config)),
      only_warns_(config.admission().webhook() == "warn"),
      own_namespace_(std::move(own_namespace)),
      objects_(objects),
      drivers_(std::move(drivers)),
      check_unused_(std::move(check_unused)) {}

bool Webhook::IsExempt(const Json& request) const {
  return TextAt(request, "object.kind") == "Pod" &&
         TextAt(request, "namespace") == own_namespace_;
}

absl::StatusOr<Json> Webhook::Validate(const Json& request) const {
  const Json& object = JsonAt(request, "object");
  const std::string name_space = TextAt(request, "namespace");
  const bool is_new = JsonAt(request, "oldObject").is_null();
  // What predates the webhook must still be able to lose a finalizer.
  const bool has_new_spec =
      JsonAt(object, "spec") != JsonAt(request, "oldObject.spec");
  if (IsExempt(request) || !has_new_spec) return Json{{"allowed", true}};

  Verdict verdict;
  if (TextAt(request, "subResource") == "resize") {
    RETURN_IF_ERROR(
        CheckPod(object, {.name_space = name_space, .stage = Stage::kResize},
                 admission_.rules(), objects_, &verdict));
  } else if (is_new || TextAt(object, "kind") == "DeviceClass") {
    RETURN_IF_ERROR(admission_.Check(object, name_space, objects_, &verdict));
  }
  if (only_warns_)
    verdict.warnings.AddAll(std::exchange(verdict.denials, Problems()));
  Json answer = {{"allowed", verdict.denials.empty()}};
  if (!verdict.denials.empty())
    answer["status"] = {
        {"code", 400},
        {"message", std::string(verdict.denials.ToStatus().message())}};
  if (!verdict.warnings.empty())
    answer["warnings"] = verdict.warnings.messages();
  return answer;
}

absl::StatusOr<Json> Webhook::Mutate(const Json& request) const {
  if (IsExempt(request) || !IsNewPod(request)) return Allowed();
  ASSIGN_OR_RETURN(
      const Json patch,
      FillInRequests(JsonAt(request, "object"), TextAt(request, "namespace"),
                     admission_.rules(), objects_));
  return Allowed(patch);
}

absl::StatusOr<PodGuard> Webhook::GuardFor(const Json& request) const {
  if (!IsNewPod(request)) return PodGuard();
  return GuardPod(JsonAt(request, "object"), TextAt(request, "namespace"),
                  drivers_, objects_);
}

absl::StatusOr<Json> Webhook::Guard(const Json& request) const {
  ASSIGN_OR_RETURN(const PodGuard guard, GuardFor(request));
  return guard.refusal.empty() ? Allowed(guard.patch)
                               : Forbidden(guard.refusal);
}

absl::StatusOr<Json> Webhook::CheckGuard(const Json& request) const {
  ASSIGN_OR_RETURN(const PodGuard guard, GuardFor(request));
  if (guard.patch.empty()) return Allowed();
  return Forbidden(
      "the pod lacks the annotations that keep its containers from starting "
      "without its devices; try again. "
      "If another webhook adds its claims, have every container name them");
}

absl::StatusOr<Json> Webhook::Uninstall(const Json& /*request*/) const {
  const absl::Status status = check_unused_();
  if (absl::IsFailedPrecondition(status))
    return Forbidden(std::string(status.message()));
  RETURN_IF_ERROR(status);
  return Allowed();
}

HttpResponse Webhook::Answer(const HttpRequest& request) const {
  if (request.path == "/healthz" || request.path == "/readyz")
    return {200, "ok\n"};
  const std::map<std::string,
                 absl::StatusOr<Json> (Webhook::*)(const Json&) const>
      reviews = {{"/validate", &Webhook::Validate},
                 {"/mutate", &Webhook::Mutate},
                 {"/guard", &Webhook::Guard},
                 {"/check-guard", &Webhook::CheckGuard},
                 {"/uninstall", &Webhook::Uninstall}};
  if (!reviews.contains(request.path))
    return {404,
            "try /validate, /mutate, /guard, /check-guard, /uninstall, "
            "/healthz or /readyz\n"};
  if (request.method != "POST") return {405, "only POST\n"};
  const absl::StatusOr<Json> review = ParseJson(request.body);
  if (!review.ok()) return {400, absl::StrCat(review.status().message(), "\n")};
  const Json& asked = JsonAt(*review, "request");
  if (TextAt(asked, "uid").empty())
    return {400, "not an AdmissionReview: request.uid is missing\n"};

  absl::StatusOr<Json> answer = (this->*reviews.at(request.path))(asked);
  LogIfError(answer.status(), "cannot judge a request");
  // Neither a yes nor a no, so that the webhook's failurePolicy decides.
  if (!answer.ok()) return {500, absl::StrCat(answer.status().message(), "\n")};
  (*answer)["uid"] = TextAt(asked, "uid");
  return {200,
          DumpJson({{"apiVersion", "admission.k8s.io/v1"},
                    {"kind", "AdmissionReview"},
                    {"response", *answer}}),
          "application/json"};
}

}  // namespace drawbridge
