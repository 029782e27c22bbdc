#include "unprivileged-agent/cli/job_command.h"

#include <unistd.h>

#include <cstdint>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/command_line.h"
#include "base/default_paths.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "batch/hooks/account.h"
#include "batch/hooks/job_hooks.h"
#include "proto/host_helper.pb.h"
#include "rules/device_parts.h"
#include "rules/job_records.h"
#include "unprivileged-agent/cli/host_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

struct Settings {
  std::string job;
  std::string user;
  std::string cgroup;
  bool no_manager = false;
  uint32_t grace_seconds = 60;
  uint32_t timeout_seconds = 60;
  std::string socket = kDefaultHostHelperSocket;
  std::string state_folder = kDefaultHostStateFolder;
};

// Tells a host helper that is down from one that has lent the job nothing.
bool HasStoredLease(const Settings& settings) {
  const std::string boot_id = ReadValue("/proc/sys/kernel/random/boot_id");
  for (const char* journal : {"/leases/", "/leases-of-children/"}) {
    const std::string folder = settings.state_folder + journal;
    for (const std::string& name : ListDirectory(folder)) {
      if (!name.ends_with(".json")) continue;
      const Json record =
          ParseJson(ReadFile(folder + name, size_t{64} << 20).value_or(""))
              .value_or(Json());
      if (TextAt(record, "lease.job") == settings.job &&
          TextAt(record, "header.bootId") == boot_id)
        return true;
    }
  }
  return false;
}

// The host helper ends the job's leases by itself. It needs our help only to
// reach a link whose namespace it does not hold.
absl::Status AwaitLeases(const Settings& settings) {
  const absl::Time started = absl::Now();
  std::map<std::string, absl::Status> revoked;
  for (;; absl::SleepFor(absl::Milliseconds(100))) {
    // Every job's epilog would wait for a helper that cannot start.
    const absl::StatusOr<v1::LeaseList> list =
        ListHostLeases(settings.socket, absl::Seconds(3));
    if (!list.ok() && !HasStoredLease(settings)) return absl::OkStatus();
    std::vector<std::string> left;
    if (!list.ok()) left.push_back(Printable(list.status().message()));
    const v1::LeaseList leases = list.value_or(v1::LeaseList());
    for (const v1::Lease& lease : leases.leases()) {
      if (lease.job() != settings.job) continue;
      const bool is_away =
          lease.state() == v1::Lease::LENT || lease.state() == v1::Lease::LOST;
      if (is_away && lease.problem().empty() && !revoked.contains(lease.id()) &&
          absl::Now() - started >
              absl::Seconds(lease.job_is_assumed() ? 2 : 0.5))
        revoked[lease.id()] = RevokeHostLease(settings.socket, lease.id(),
                                              /*keep_unrestored=*/true);
      const std::string why =
          lease.problem().empty() && revoked.contains(lease.id())
              ? std::string(revoked[lease.id()].message())
              : lease.problem();
      left.push_back(Printable(absl::StrCat(
          KernelName(lease.device()), " (lease ", lease.id(), ") is ",
          absl::AsciiStrToLower(v1::Lease::State_Name(lease.state())),
          why.empty() ? "" : ": ", why)));
    }
    if (left.empty()) return absl::OkStatus();
    if (absl::Now() - started >= absl::Seconds(settings.timeout_seconds))
      return absl::DeadlineExceededError(
          absl::StrCat("not all that job ", settings.job,
                       " has borrowed is home: ", absl::StrJoin(left, "; ")));
  }
}

absl::Status Start(const Settings& settings) {
  ASSIGN_OR_RETURN(const uid_t uid, ParseUser(settings.user));
  ASSIGN_OR_RETURN(
      const std::string why_no_manager,
      StartJob(JobsFolderBeside(settings.socket),
               {settings.job, uid, settings.cgroup, !settings.no_manager}));
  if (!why_no_manager.empty())
    std::cerr << "Job " << settings.job
              << " may borrow, but gets no cgroup or runtime folder: "
              << why_no_manager << ".\n";
  return absl::OkStatus();
}

absl::Status End(const Settings& settings) {
  RETURN_IF_ERROR(CheckJobId(settings.job));
  absl::Status status = EndJob(JobsFolderBeside(settings.socket), settings.job,
                               absl::Seconds(settings.grace_seconds));
  status.Update(AwaitLeases(settings));
  return status;
}

}  // namespace

int JobCommand(int argc, char** argv) {
  Settings settings;
  const CommandLine command{
      .program = "drawbridge job",
      .usage =
          "start --job ID --user USER [FLAG...]\n  or:  drawbridge job end "
          "--job ID [FLAG...]",
      .summary =
          "For root, in a scheduler's prolog and epilog. 'start' lets the "
          "rules that require\n"
          "a job hold for its user, and gives it a service manager with a "
          "delegated cgroup,\n"
          "a runtime folder and no memlock limit. 'end' removes these, ends "
          "the job's\n"
          "leases, and fails unless its links come home. Both can be repeated.",
      .flags =
          {{"job", "ID", "The scheduler's id for the job.", &settings.job},
           {"user", "USER", "Whose job it is, by name or uid.", &settings.user},
           {"cgroup", "PATH",
            "The scheduler's cgroup for the job, which need not exist yet.",
            &settings.cgroup},
           {"no-manager", nullptr,
            "Start no service manager, where user@.service runs for jobs.",
            &settings.no_manager},
           {"grace", "SECONDS", "How long the job's services may take to stop.",
            &settings.grace_seconds},
           {"timeout", "SECONDS",
            "How long its links may then take to come home.",
            &settings.timeout_seconds},
           {"host-socket", "PATH", "The host helper's socket.",
            &settings.socket},
           {"state-dir", "DIR", "Where the host helper records leases.",
            &settings.state_folder}},
      .max_operands = 1};
  const std::vector<std::string> operands = ParseOrExit(command, argc, argv);
  if (operands.empty() || (operands[0] != "start" && operands[0] != "end"))
    ExitWithUsageError(command, "say start or end");
  const bool is_start = operands[0] == "start";
  if (settings.job.empty()) ExitWithUsageError(command, "give --job");
  if (is_start && settings.user.empty())
    ExitWithUsageError(command, "give --user");
  if (geteuid() != 0)
    return ExitStatus(command, absl::PermissionDeniedError(
                                   "only root may start or end a job"));
  return ExitStatus(command, is_start ? Start(settings) : End(settings));
}

}  // namespace drawbridge
