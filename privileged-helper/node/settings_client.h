// The helper parses no YAML. Each function here runs drawbridge-settings once.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_SETTINGS_CLIENT_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_SETTINGS_CLIENT_H_

#include <string>

#include "absl/status/statusor.h"
#include "proto/child_calls.pb.h"
#include "proto/settings.pb.h"
namespace drawbridge {

// An empty `path` gives the defaults.
absl::StatusOr<v1::NodeConfig> AskForNodeConfig(const std::string& path,
                                                const std::string& node_name);

// See FindVendorCdiDevice.
absl::StatusOr<std::string> AskForVendorCdiDevice(
    const v1::NodeSettingsRequest::VendorCdi& question);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_SETTINGS_CLIENT_H_
