#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_CURL_TRANSPORT_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_CURL_TRANSPORT_H_

#include <memory>

#include "unprivileged-agent/kube/api_config.h"
#include "unprivileged-agent/kube/transport.h"

namespace drawbridge {

// HTTPS with libcurl. The server's certificate is always verified, and
// connections are kept for reuse.
std::unique_ptr<ApiTransport> MakeCurlTransport(ApiConfig config);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_CURL_TRANSPORT_H_
