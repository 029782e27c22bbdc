// Questions to the machine's account database. Each can block for as long as a
// remote directory does.

#ifndef DRAWBRIDGE_SETTINGS_ACCOUNT_LOOKUPS_H_
#define DRAWBRIDGE_SETTINGS_ACCOUNT_LOOKUPS_H_

#include <sys/types.h>

#include <cstdint>
#include <set>
#include <string>

#include "absl/status/statusor.h"

namespace drawbridge {

// A number stands for itself. NotFound if the machine does not know the name.
absl::StatusOr<uint32_t> LookUpUser(const std::string& name);
absl::StatusOr<uint32_t> LookUpGroup(const std::string& name);

// The user's groups by the account database, not by the process: the host's
// groups rarely reach a rootless container, and a subordinate uid can carry its
// owner's group.
absl::StatusOr<std::set<gid_t>> LookUpGroupsOf(uid_t uid);

bool CanNameGroup(gid_t gid);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_SETTINGS_ACCOUNT_LOOKUPS_H_
