#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_WEBHOOK_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_WEBHOOK_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/http/http_server.h"

namespace drawbridge {

// The API server accepts objects of 3 MiB, and an update sends two.
inline constexpr size_t kMaxReviewSize = size_t{7} << 20;

// Serves POST /validate, which takes an AdmissionReview, and the two probes.
HttpResponse AnswerWebhook(
    const HttpRequest& request,
    const std::vector<std::unique_ptr<DeviceFamily>>& families);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_WEBHOOK_H_
