#include "unprivileged-agent/cli/doctor_cpus.h"

#include <unistd.h>

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/cpu_set.h"
#include "base/files.h"
#include "inventory/node_cpus.h"
#include "rules/job_places.h"
#include "unprivileged-agent/cli/doctor_report.h"

namespace drawbridge {
namespace {

Diagnosis CheckDelegation() {
  if (!std::filesystem::exists(
          absl::StrCat(kCgroupFolder, "/cgroup.controllers")))
    return Diagnosis::Failed(
        "this host has cgroup v1, where a user cannot be given cpuset",
        "ask the administrator to boot with "
        "systemd.unified_cgroup_hierarchy=1");
  const std::string service = absl::StrCat("user@", geteuid(), ".service");
  const std::string file =
      absl::StrCat(kCgroupFolder, "/user.slice/user-", geteuid(), ".slice/",
                   service, "/cgroup.controllers");
  const absl::StatusOr<std::string> controllers = ReadFile(file);
  if (!controllers.ok() && std::filesystem::exists(kJobRuntimeFolders))
    return Diagnosis::Skipped(
        "here, each batch job gets a cgroup from the scheduler's prolog");
  if (!controllers.ok())
    return Diagnosis::Failed(
        service + " is not running, so you have no cgroup of your own",
        "run `loginctl enable-linger`, and log in again; for batch jobs, ask "
        "the administrator for Drawbridge's prolog and epilog");
  if (absl::StrContains(*controllers, "cpuset"))
    return Diagnosis::Ok(service + " has the cpuset controller");
  return Diagnosis::Failed(service + " lacks the cpuset controller",
                           "ask the administrator for `Delegate=cpu cpuset io "
                           "memory pids` in user@.service");
}

}  // namespace

Diagnosis CheckCpuset(const Patient& patient) {
  if (!patient.config.cpu().enabled())
    return Diagnosis::Skipped("cpu.enabled is false");
  if (!patient.is_node() && !patient.is_real_root &&
      !patient.is_in_user_namespace)
    return CheckDelegation();
  const NodeCpus cpus =
      ReadNodeCpus(patient.config.cpu(), kCgroupFolder, kCpuManagerStateFile);
  if (cpus.withheld.empty())
    return Diagnosis::Ok("claims can have the CPUs " +
                         FormatCpuList(cpus.offered));
  return Diagnosis::Failed(cpus.withheld,
                           cpus.remedy.empty()
                               ? "change cpu.allowedCpus or cpu.reservedCpus"
                               : cpus.remedy);
}

}  // namespace drawbridge
