#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_DEVICE_METADATA_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_DEVICE_METADATA_H_

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// A device's entry in the slices; null if it has left them.
using PublishedDevice = std::function<absl::StatusOr<Json>(
    const std::string& pool, const std::string& name)>;

// Adds a file for each request of the claim, as the Kubernetes module
// dynamic-resource-allocation defines them.
absl::Status AddMetadataFiles(const Allocation& allocation,
                              const std::string& driver,
                              const PublishedDevice& published,
                              v1::GrantRequest* request);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLAIMS_DEVICE_METADATA_H_
