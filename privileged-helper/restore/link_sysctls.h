// `root` is where /proc/sys/net is mounted, and `link` the link's present name.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_SYSCTLS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_SYSCTLS_H_

#include <map>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "privileged-helper/restore/failures.h"
#include "proto/device.pb.h"

namespace drawbridge {

// Values by setting, such as "ipv4/rp_filter" or "ipv4/neigh/app_solicit".
using LinkSysctls = std::map<std::string, std::string>;

// Reads the value of each of `settings` that is empty or `is_stale`. The value
// stays empty where the kernel gives none, as for an unset stable_secret.
absl::Status ReadSysctls(const std::string& root, const std::string& link,
                         absl::FunctionRef<bool(const std::string&)> is_stale,
                         LinkSysctls* settings);

// Adds the link's settings of one group, such as "ipv4/", without their values.
absl::Status ListSysctls(const std::string& root, const std::string& link,
                         const std::string& group, LinkSysctls* settings);

void RestoreSysctls(const std::string& root, const std::string& link,
                    const v1::LinkSnapshot& snapshot, Failures* failures);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_SYSCTLS_H_
