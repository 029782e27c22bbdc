#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_FILE_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_FILE_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/settings.pb.h"
#include "rules/problems.h"

namespace drawbridge {

struct PolicyFile {
  v1::HostPolicy settings;
  // Has no problem, and knows each field's line.
  Problems lines;
};

absl::StatusOr<PolicyFile> ParsePolicyFile(const std::string& text,
                                           absl::string_view file_name);

// Also refuses a file that someone other than root could have written.
absl::StatusOr<PolicyFile> LoadPolicyFile(const std::string& path);

// Names that match nobody. They do not fail the two above, or one deleted
// account would shut everyone out at the next start. It waits for the account
// database.
absl::Status CheckAccounts(const PolicyFile& file);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_POLICY_FILE_H_
