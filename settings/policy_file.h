#ifndef DRAWBRIDGE_SETTINGS_POLICY_FILE_H_
#define DRAWBRIDGE_SETTINGS_POLICY_FILE_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/child_calls.pb.h"
#include "proto/settings.pb.h"
#include "rules/problems.h"

namespace drawbridge {

struct PolicyFile {
  v1::HostPolicy settings;
  // Holds no problem, only each field's line, for later messages.
  Problems lines;
};

absl::StatusOr<PolicyFile> ParsePolicyFile(const std::string& text,
                                           absl::string_view file_name);

// The files' rules in their order. Of the other settings, the last one counts.
// Fails with the faults of every file.
absl::StatusOr<v1::HostPolicy> ParsePolicy(const v1::PolicyFiles& files,
                                           bool check_accounts);

// Fails for names that match no account. Such names do not fail
// ParsePolicyFile, or one deleted account would shut everyone out at the next
// start. Blocks on the account database.
absl::Status CheckAccounts(const PolicyFile& file);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_SETTINGS_POLICY_FILE_H_
