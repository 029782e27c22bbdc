#include "unprivileged-agent/controller/webhook.h"

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "unprivileged-agent/admission/opaque_configs.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/http/http_server.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

HttpResponse AnswerWebhook(
    const HttpRequest& request,
    const std::vector<std::unique_ptr<DeviceFamily>>& families) {
  if (request.path == "/healthz" || request.path == "/readyz")
    return {200, "ok\n"};
  if (request.path != "/validate")
    return {404, "try /validate, /healthz or /readyz\n"};
  if (request.method != "POST") return {405, "only POST\n"};
  const absl::StatusOr<Json> review = ParseJson(request.body);
  if (!review.ok()) return {400, absl::StrCat(review.status().message(), "\n")};
  const Json& asked = JsonAt(*review, "request");
  if (TextAt(asked, "uid").empty())
    return {400, "not an AdmissionReview: request.uid is missing\n"};

  // An object that predates the webhook must still be able to lose a finalizer.
  const bool is_new_spec =
      JsonAt(asked, "object.spec") != JsonAt(asked, "oldObject.spec");
  const absl::Status verdict =
      is_new_spec ? CheckOpaqueConfigs(JsonAt(asked, "object"), families)
                  : absl::OkStatus();
  Json answer = {{"uid", TextAt(asked, "uid")}, {"allowed", verdict.ok()}};
  if (!verdict.ok())
    answer["status"] = {{"code", 400},
                        {"message", std::string(verdict.message())}};
  return {200,
          DumpJson({{"apiVersion", "admission.k8s.io/v1"},
                    {"kind", "AdmissionReview"},
                    {"response", answer}}),
          "application/json"};
}

}  // namespace drawbridge
