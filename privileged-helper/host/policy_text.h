#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_TEXT_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_TEXT_H_

#include <string>

#include "absl/status/statusor.h"
#include "proto/child_calls.pb.h"
namespace drawbridge {

// Reads the policy without parsing it. Refuses a file that someone other than
// root could have written. `is_hidden` is set if Landlock denies the file.
absl::StatusOr<v1::SettingsFile> ReadPolicyText(const std::string& path,
                                                bool* is_hidden = nullptr);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_TEXT_H_
