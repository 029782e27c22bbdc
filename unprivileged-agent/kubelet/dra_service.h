#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBELET_DRA_SERVICE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBELET_DRA_SERVICE_H_

#include <memory>
#include <stop_token>
#include <string>

#include "grpcpp/grpcpp.h"
#include "grpcpp/impl/service_type.h"
#include "unprivileged-agent/claims/claim_handler.h"
#include "unprivileged-agent/metrics/metrics.h"

namespace drawbridge {

// The kubelet's DRA service. The claims of one call are handled at once, and
// each gets its own result.
std::unique_ptr<grpc::Service> MakeDraService(const std::string& driver,
                                              ClaimHandler* handler,
                                              Metrics* metrics,
                                              const std::stop_token& stop);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBELET_DRA_SERVICE_H_
