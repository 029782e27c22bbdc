#include "batch/hooks/user_manager.h"

#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/environment.hpp>
#include <boost/process/error.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/io.hpp>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <string>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/status.h"
#include "batch/hooks/account.h"
#include "batch/hooks/cgroups.h"
#include "proto/job.pb.h"
#include "rules/job_places.h"

namespace drawbridge {
namespace {

namespace bp = ::boost::process;

constexpr absl::Duration kKillTime = absl::Seconds(30);

std::string RuntimeFolderOf(const v1::Job& job) {
  return absl::StrCat(kJobRuntimeFolders, "/", job.id());
}

// A file system of its own, as logind makes, so that its user cannot fill /run.
absl::Status MountRuntimeFolder(const std::string& folder, const Account& user,
                                const std::string& schedulers_cgroup) {
  RETURN_IF_ERROR(MakeDirectories(folder, 0700));
  if (mount("tmpfs", folder.c_str(), "tmpfs", MS_NOSUID | MS_NODEV,
            "mode=0700,size=10%") != 0)
    return ErrnoStatus("mount " + folder);
  const std::string note = folder + kSchedulersCgroupFile;
  RETURN_IF_ERROR(
      ReplaceFile(note, schedulers_cgroup, Durability::kSurvivesKill));
  for (const std::string& path : {note, folder}) {
    if (chown(path.c_str(), user.uid, user.gid) != 0)
      return ErrnoStatus("hand over " + path);
  }
  return absl::OkStatus();
}

// Slurm sets a job's limits only after the prolog. The manager runs the user's
// units, so it waits until the scheduler runs something of the user's.
void AwaitFirstTask(const std::string& cgroup, uid_t uid) {
  auto is_users = [&](pid_t pid) {
    return absl::StrContains(ReadValue(absl::StrCat("/proc/", pid, "/status")),
                             absl::StrCat("\nUid:\t", uid, "\t"));
  };
  for (absl::Duration pause = absl::Milliseconds(50);
       std::ranges::none_of(ProcessesIn(cgroup), is_users);
       pause = std::min(2 * pause, absl::Seconds(1)))
    absl::SleepFor(pause);
}

// In the child. It sheds what the prolog has from the scheduler's daemon: its
// session, which is killed after the prolog, its CPUs, and its shelter from the
// OOM killer.
bool LeaveProlog(const std::string& cgroup) {
  cpu_set_t all_cpus;
  std::memset(&all_cpus, 0xff, sizeof(all_cpus));
  const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
  return setsid() >= 0 && chdir("/") == 0 &&
         WriteValue(absl::StrCat(kCgroupRoot, cgroup, "/cgroup.procs"), "0")
             .ok() &&
         WriteValue("/proc/self/oom_score_adj", "0").ok() &&
         sched_setaffinity(0, sizeof(all_cpus), &all_cpus) == 0 &&
         setrlimit(RLIMIT_MEMLOCK, &unlimited) == 0;
}

// In the child. With Boost.Process's own pipe closed, the parent takes the
// start for a success, and goes on.
void CloseDescriptors() {
  for (const std::string& name : ListDirectory("/proc/self/fd")) {
    if (int fd = 0; absl::SimpleAtoi(name, &fd) && fd > STDERR_FILENO)
      close(fd);
  }
}

bool BecomeUser(const Account& user, const std::vector<gid_t>& groups) {
  return setgroups(groups.size(), groups.data()) == 0 &&
         setresgid(user.gid, user.gid, user.gid) == 0 &&
         setresuid(user.uid, user.uid, user.uid) == 0;
}

}  // namespace

bool CanStartUserManager() {
  return access("/run/systemd/system", F_OK) == 0 &&
         access(absl::StrCat(kCgroupRoot, "/cgroup.controllers").c_str(),
                F_OK) == 0;
}

absl::StatusOr<pid_t> StartUserManager(const v1::Job& job, const Account& user,
                                       const std::string& schedulers_cgroup) {
  const std::string folder = RuntimeFolderOf(job);
  RETURN_IF_ERROR(DelegateCgroup(job.delegated_cgroup(), user));
  RETURN_IF_ERROR(MountRuntimeFolder(folder, user, schedulers_cgroup));
  const std::vector<gid_t> groups = GroupsOf(user);
  bp::environment environment;
  environment["HOME"] = user.home;
  environment["USER"] = user.name;
  environment["LOGNAME"] = user.name;
  environment["SHELL"] = user.shell;
  environment["XDG_RUNTIME_DIR"] = folder;
  std::error_code error;
  // default.target would start the services of the user's logins, once for each
  // job.
  bp::child child(
      bp::exe = kSystemdProgram,
      bp::args = std::vector<std::string>{"--user", "--unit=basic.target"},
      environment, (bp::std_in < bp::null),
      (bp::std_out & bp::std_err) > bp::null, error,
      bp::extend::on_exec_setup = [&](auto& executor) {
        if (!LeaveProlog(job.delegated_cgroup()) ||
            access(kSystemdProgram, X_OK) != 0) {
          executor.set_error(std::error_code(errno, std::system_category()),
                             "");
          _exit(1);
        }
        CloseDescriptors();
        if (!schedulers_cgroup.empty())
          AwaitFirstTask(schedulers_cgroup, user.uid);
        if (!BecomeUser(user, groups)) _exit(1);
      });
  if (error)
    return absl::FailedPreconditionError(
        absl::StrCat("start ", kSystemdProgram, " --user: ", error.message()));
  child.detach();
  return child.id();
}

absl::Status StopUserManager(const v1::Job& job, absl::Duration grace) {
  if (job.delegated_cgroup().empty()) return absl::OkStatus();
  auto is_running = [&] {
    return std::ranges::count(ProcessesIn(job.delegated_cgroup()),
                              job.manager_pid()) > 0;
  };
  if (is_running()) kill(job.manager_pid(), SIGTERM);
  for (const absl::Time limit = absl::Now() + grace;
       is_running() && absl::Now() < limit;)
    absl::SleepFor(absl::Milliseconds(50));
  RETURN_IF_ERROR(
      RemoveCgroup(job.delegated_cgroup(), absl::Now() + kKillTime));
  // Slurm has tried to remove its own cgroup while ours was in it. The kernel
  // refuses this if anything else still is.
  rmdir(absl::StrCat(kCgroupRoot, job.cgroup()).c_str());
  const std::string folder = RuntimeFolderOf(job);
  // The user can have mounted FUSE file systems over ours.
  while (umount2(folder.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0) continue;
  return rmdir(folder.c_str()) == 0 || errno == ENOENT
             ? absl::OkStatus()
             : ErrnoStatus("remove " + folder);
}

}  // namespace drawbridge
