#include "batch/hooks/cgroups.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "batch/hooks/account.h"

namespace drawbridge {
namespace {

// Calls `visit` for each cgroup below `parent`/`name`, and then for that. It
// goes by descriptors, since the user's names can make a path too long.
void Walk(int parent, const std::string& name,
          absl::FunctionRef<void(int parent, const std::string& name, int own)>
              visit) {
  const UniqueFd own(
      openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!own.valid()) return;
  for (const std::string& child :
       ListDirectory(absl::StrCat("/proc/self/fd/", own.get())))
    Walk(own.get(), child, visit);
  visit(parent, name, own.get());
}

absl::Status EnableControllers(const std::string& folder) {
  const std::string available = ReadValue(folder + "/cgroup.controllers");
  for (const absl::string_view name : absl::StrSplit(available, ' ')) {
    if (name == "cpu" || name == "cpuset" || name == "io" || name == "memory" ||
        name == "pids")
      RETURN_IF_ERROR(WriteValue(folder + "/cgroup.subtree_control",
                                 absl::StrCat("+", name)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status DelegateCgroup(const std::string& cgroup, const Account& user) {
  std::string folder = kCgroupRoot;
  for (const absl::string_view name :
       absl::StrSplit(cgroup, '/', absl::SkipEmpty())) {
    RETURN_IF_ERROR(EnableControllers(folder));
    absl::StrAppend(&folder, "/", name);
    RETURN_IF_ERROR(MakeDirectories(folder, 0755));
  }
  // These bound the work of RemoveCgroup.
  RETURN_IF_ERROR(WriteValue(folder + "/cgroup.max.depth", "32"));
  RETURN_IF_ERROR(WriteValue(folder + "/cgroup.max.descendants", "10000"));
  for (const char* file :
       {"", "/cgroup.procs", "/cgroup.subtree_control", "/cgroup.threads"}) {
    if (chown((folder + file).c_str(), user.uid, user.gid) != 0)
      return ErrnoStatus("delegate " + folder);
  }
  return absl::OkStatus();
}

std::vector<pid_t> ProcessesIn(const std::string& cgroup) {
  std::vector<pid_t> pids;
  Walk(AT_FDCWD, kCgroupRoot + cgroup, [&](int, const std::string&, int own) {
    const std::string listed =
        ReadValue(absl::StrCat("/proc/self/fd/", own, "/cgroup.procs"));
    for (const absl::string_view line : absl::StrSplit(listed, '\n')) {
      if (pid_t pid = 0; absl::SimpleAtoi(line, &pid) && pid > 0)
        pids.push_back(pid);
    }
  });
  return pids;
}

absl::Status RemoveCgroup(const std::string& cgroup, absl::Time limit) {
  // Frozen processes cannot fork or exit, so no pid is used again before its
  // signal. cgroup.kill would do all this, but RHEL 8 lacks it.
  WriteValue(absl::StrCat(kCgroupRoot, cgroup, "/cgroup.freeze"), "1")
      .IgnoreError();
  while (true) {
    const std::vector<pid_t> pids = ProcessesIn(cgroup);
    for (const pid_t pid : pids) kill(pid, SIGKILL);
    absl::Status status;
    Walk(AT_FDCWD, kCgroupRoot + cgroup,
         [&](int parent, const std::string& name, int) {
           if (unlinkat(parent, name.c_str(), AT_REMOVEDIR) != 0 &&
               errno != ENOENT)
             status.Update(ErrnoStatus("remove the cgroup " + Quoted(name)));
         });
    if (status.ok()) return status;
    if (absl::Now() >= limit)
      return pids.empty() ? status
                          : absl::DeadlineExceededError(
                                "these processes of the job do not die: " +
                                absl::StrJoin(pids, " "));
    absl::SleepFor(absl::Milliseconds(20));
  }
}

}  // namespace drawbridge
