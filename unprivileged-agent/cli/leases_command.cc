#include "unprivileged-agent/cli/leases_command.h"

#include <iostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/command_line.h"
#include "base/default_paths.h"
#include "base/status.h"
#include "base/text.h"
#include "batch/hooks/account.h"
#include "proto/host_helper.pb.h"
#include "unprivileged-agent/cli/host_client.h"
#include "unprivileged-agent/cli/lease_filter.h"
#include "unprivileged-agent/cli/lease_history.h"
#include "unprivileged-agent/cli/lease_output.h"
#include "unprivileged-agent/cli/output.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

struct Settings {
  std::string socket = kDefaultHostHelperSocket;
  std::string format = "table";
  std::string user;
  std::string job;
  std::string mac;
  std::string at;
  std::string since;
};

absl::StatusOr<LeaseFilter> FilterOf(const Settings& settings) {
  LeaseFilter filter{.job = settings.job};
  if (!settings.user.empty()) {
    ASSIGN_OR_RETURN(filter.uid, ParseUser(settings.user));
  }
  if (!settings.mac.empty()) {
    ASSIGN_OR_RETURN(filter.mac_digits, MacDigits(settings.mac));
  }
  if (const std::string time = settings.at + settings.since; !time.empty()) {
    ASSIGN_OR_RETURN(Period period,
                     ParsePeriod(time, absl::Now(), absl::LocalTimeZone()));
    if (settings.at.empty()) period.end = absl::InfiniteFuture();
    filter.period = period;
  }
  return filter;
}

std::vector<v1::Lease> Matching(const v1::LeaseList& list,
                                const LeaseFilter& filter) {
  std::vector<v1::Lease> leases;
  for (const v1::Lease& lease : list.leases()) {
    if (filter.Matches(lease)) leases.push_back(lease);
  }
  return leases;
}

absl::Status PrintLeases(const Settings& settings) {
  ASSIGN_OR_RETURN(LeaseFilter filter, FilterOf(settings));
  const absl::StatusOr<v1::LeaseList> list = ListHostLeases(settings.socket);
  const Json leases =
      LeasesAsJson(Matching(list.value_or(v1::LeaseList()), filter));
  // A collector that failed would leave its last file, and so stale figures.
  if (settings.format == "prometheus") {
    std::cout << FormatLeaseMetrics(leases, list.ok());
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(list.status());
  if (!filter.period && settings.format == "table") {
    std::cout << FormatLeaseTable(leases);
    return absl::OkStatus();
  }
  Json document = {{"leases", leases}};
  if (!list->history_folder().empty()) {
    if (!filter.period)
      filter.period = {absl::Now() - absl::Hours(24), absl::InfiniteFuture()};
    ASSIGN_OR_RETURN(const std::vector<v1::Lease> ended,
                     ReadLeaseHistory(list->history_folder(), filter));
    document["ended"] = LeasesAsJson(ended);
  } else if (filter.period) {
    return absl::PermissionDeniedError(
        "only root can see past leases, and only with a host helper of 0.2.0 "
        "or later");
  }
  if (settings.format != "table") {
    std::cout << FormatDocument(document, settings.format);
    return absl::OkStatus();
  }
  Json loans = document["ended"];
  loans.insert(loans.end(), leases.begin(), leases.end());
  std::cout << FormatLoanTable(loans);
  return absl::OkStatus();
}

absl::Status Revoke(const Settings& settings, const std::string& id) {
  RETURN_IF_ERROR(RevokeHostLease(settings.socket, id));
  std::cout << "Revoked lease " << Printable(id) << ".\n";
  return absl::OkStatus();
}

// Goes on after a failure, and reports each.
int RevokeMatching(const CommandLine& command, const Settings& settings) {
  const absl::StatusOr<LeaseFilter> filter = FilterOf(settings);
  if (!filter.ok()) return ExitStatus(command, filter.status());
  const absl::StatusOr<v1::LeaseList> list = ListHostLeases(settings.socket);
  if (!list.ok()) return ExitStatus(command, list.status());
  const std::vector<v1::Lease> leases = Matching(*list, *filter);
  if (leases.empty()) std::cout << "No leases.\n";
  int exit_status = 0;
  for (const v1::Lease& lease : leases) {
    // A lease can end by itself meanwhile.
    const absl::Status status = Revoke(settings, lease.id());
    if (!status.ok() &&
        !absl::StartsWith(status.message(), "there is no lease"))
      exit_status = ExitStatus(
          command, WithContext(status, "lease " + Printable(lease.id())));
  }
  return exit_status;
}

}  // namespace

int LeasesCommand(int argc, char** argv) {
  Settings settings;
  const CommandLine command{
      .program = "drawbridge leases",
      .usage =
          "[FLAG...]\n  or:  drawbridge leases revoke ID|--user USER|--job ID",
      .summary =
          "Lists what you have borrowed from this host; for root, what "
          "everyone has or had.\n"
          "Revoking a lease takes its device back, even from a running pod. "
          "You can revoke\n"
          "your own leases, and root anyone's.",
      .flags = {{"output", "FORMAT", "table, json, yaml or prometheus.",
                 &settings.format, 'o'},
                {"user", "USER", "Only this user's, by name or uid.",
                 &settings.user},
                {"job", "ID", "Only this batch job's.", &settings.job},
                {"mac", "MAC", "Only those whose link has had this MAC.",
                 &settings.mac},
                {"at", "TIME",
                 "For root: what was lent then, such as at 13:26 or "
                 "2027-01-04T13:26.",
                 &settings.at},
                {"since", "TIME", "For root: what has been lent from then on.",
                 &settings.since},
                {"host-socket", "PATH", "The host helper's socket.",
                 &settings.socket}},
      .max_operands = 2};
  const std::vector<std::string> operands = ParseOrExit(command, argc, argv);
  // A script's unset variable must not widen what is revoked.
  for (const std::string_view argument : std::span(argv, argc)) {
    if (argument.empty() || argument.ends_with('='))
      ExitWithUsageError(command, "a value is empty");
  }
  const bool has_time = !settings.at.empty() || !settings.since.empty();
  if (!settings.at.empty() && !settings.since.empty())
    ExitWithUsageError(command, "give --at or --since, not both");
  if (settings.format != "prometheus")
    CheckOutputFormatOrExit(command, settings.format);
  if (has_time && (settings.format == "prometheus" || !operands.empty()))
    ExitWithUsageError(command,
                       "past leases cannot be revoked, or shown as metrics");
  if (operands.empty()) return ExitStatus(command, PrintLeases(settings));
  const bool has_filter =
      !settings.user.empty() || !settings.job.empty() || !settings.mac.empty();
  if (operands[0] != "revoke" || has_filter == (operands.size() == 2))
    ExitWithUsageError(command,
                       "expected no argument, or \"revoke ID\", or \"revoke\" "
                       "with --user or --job");
  return has_filter ? RevokeMatching(command, settings)
                    : ExitStatus(command, Revoke(settings, operands[1]));
}

}  // namespace drawbridge
