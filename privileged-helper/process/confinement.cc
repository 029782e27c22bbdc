#include "privileged-helper/process/confinement.h"

#include <linux/bpf.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/socket.h>

#include "absl/status/status.h"
#include "base/status.h"
#include "confinement/allowed_paths.h"
#include "confinement/system_calls.h"
#include "glog/logging.h"

namespace drawbridge {

void AllowHelperCalls(SystemCallFilter* filter) {
  filter->Allow(
      "getegid geteuid getgid getuid getcwd prlimit64 sysinfo tgkill uname "
      "access faccessat faccessat2 close_range fcntl fdatasync flock fstat "
      "fstatfs getdents64 lseek _llseek lstat newfstatat openat pread64 "
      "readlink readlinkat stat statx mkdir mkdirat rename renameat renameat2 "
      "unlink unlinkat accept4 bind listen");
}

void AllowLendingCalls(SystemCallFilter* filter) {
  for (const int protocol : {NETLINK_ROUTE, NETLINK_RDMA, NETLINK_NETFILTER})
    filter->Allow("socket", {SystemCallFilter::ArgumentIs(0, AF_NETLINK),
                             SystemCallFilter::ArgumentIs(2, protocol)});
  filter->AllowWith("setns", 1, {CLONE_NEWNET});
  filter->AllowWith(
      "bpf", 0,
      {BPF_PROG_QUERY, BPF_PROG_GET_FD_BY_ID, BPF_OBJ_GET_INFO_BY_FD,
       BPF_PROG_ATTACH, BPF_PROG_DETACH, BPF_LINK_GET_NEXT_ID,
       BPF_LINK_GET_FD_BY_ID, BPF_LINK_DETACH});
}

absl::Status ConfineProcess(const AllowedPaths& paths,
                            SystemCallFilter filter) {
  ASSIGN_OR_RETURN(const bool has_landlock, AllowOnlyPaths(paths));
  RETURN_IF_ERROR(filter.Load());
  LOG(INFO) << "confined to " << filter.allowed_count() << " system calls, "
            << (has_landlock ? "and by Landlock"
                             : "and Landlock is not available");
  return absl::OkStatus();
}

}  // namespace drawbridge
