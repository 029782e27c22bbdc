// `root` is where /proc/sys/net is mounted, and `link` the link's present name.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_SYSCTLS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_SYSCTLS_H_

#include <string>

#include "absl/status/status.h"
#include "privileged-helper/restore/failures.h"
#include "proto/device.pb.h"

namespace drawbridge {

absl::Status SnapshotSysctls(const std::string& root, const std::string& link,
                             v1::LinkSnapshot* snapshot);

void RestoreSysctls(const std::string& root, const std::string& link,
                    const v1::LinkSnapshot& snapshot, Failures* failures);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_LINK_SYSCTLS_H_
