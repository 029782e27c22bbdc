#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_SYSCTL_CACHE_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_SYSCTL_CACHE_H_

#include <map>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/restore/link_sysctls.h"

namespace drawbridge {

// Reads a link's sysctls, of which there are over a hundred, while a pod waits.
// The kernel's description of a link holds most of them as two arrays, and most
// links have the same arrays. So those files are read once for each pair of
// arrays, and the other files each time. Safe from any thread.
class SysctlCache {
 public:
  // `root` is where /proc/sys/net is mounted.
  explicit SysctlCache(std::string root) : root_(std::move(root)) {}

  // `link` is the payload of an RTM_GETLINK that has just been made.
  absl::StatusOr<LinkSysctls> Read(NetlinkSocket* socket,
                                   const std::string& link);

 private:
  const std::string root_;
  absl::Mutex mutex_;
  std::map<std::string, LinkSysctls> by_arrays_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_SYSCTL_CACHE_H_
