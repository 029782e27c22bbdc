#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_TEXT_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_TEXT_H_

#include <string>

#include "absl/status/statusor.h"
#include "proto/child_calls.pb.h"
namespace drawbridge {

// Reads the policy without parsing it: for "policy.yaml", also the YAML files
// of "policy.d". Refuses what someone other than root could have written.
// `is_hidden` is set if Landlock denies a file.
absl::StatusOr<v1::PolicyFiles> ReadPolicyText(const std::string& path,
                                               bool* is_hidden = nullptr);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_TEXT_H_
