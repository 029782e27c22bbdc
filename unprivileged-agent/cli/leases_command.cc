#include "unprivileged-agent/cli/leases_command.h"

#include <pwd.h>

#include <iostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/command_line.h"
#include "base/default_paths.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/host_helper.pb.h"
#include "rules/children.h"
#include "rules/device_parts.h"
#include "unprivileged-agent/cli/host_client.h"
#include "unprivileged-agent/cli/output.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/net/net_attributes.h"

namespace drawbridge {
namespace {

std::string UserName(uid_t uid) {
  std::vector<char> buffer(16384);
  passwd entry{};
  passwd* found = nullptr;
  return getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found) == 0 &&
                 found != nullptr
             ? entry.pw_name
             : absl::StrCat(uid);
}

absl::Status PrintLeases(const std::string& socket_path,
                         const std::string& format) {
  ASSIGN_OR_RETURN(const v1::LeaseList list, ListHostLeases(socket_path));
  Json leases = Json::array();
  std::vector<TableRow> rows = {
      {"ID", "USER", "NODE", "DEVICE", "NAME", "STATE", "SINCE", "CHILD"}};
  std::string problems;
  for (const v1::Lease& lease : list.leases()) {
    const Json& entry = leases.emplace_back(Json{
        {"id", lease.id()},
        {"uid", lease.uid()},
        {"user", UserName(lease.uid())},
        {"node", lease.node()},
        {"device", NetDeviceName(lease.device())},
        {"name", KernelName(lease.device())},
        {"child", lease.has_child() ? DescribeChild(lease.child()) : ""},
        {"state", absl::AsciiStrToLower(v1::Lease::State_Name(lease.state()))},
        {"since", Timestamp(absl::FromUnixSeconds(lease.since()))},
        {"problem", Printable(lease.problem())}});
    if (!lease.problem().empty())
      absl::StrAppend(&problems, "\nLease ", Printable(lease.id()),
                      " is not restored yet: ", Printable(lease.problem()),
                      ".\n");
    TableRow& row = rows.emplace_back();
    for (const std::string& heading : rows[0])
      row.push_back(TextAt(entry, absl::AsciiStrToLower(heading)));
  }
  if (format != "table") {
    std::cout << FormatDocument({{"leases", leases}}, format);
  } else {
    std::cout << (leases.empty() ? "No leases.\n" : FormatTable(rows))
              << problems;
  }
  return absl::OkStatus();
}

}  // namespace

int LeasesCommand(int argc, char** argv) {
  std::string socket_path = kDefaultHostHelperSocket;
  std::string format = "table";
  const CommandLine command{
      .program = "drawbridge leases",
      .usage = "[FLAG...] [revoke ID]",
      .summary =
          "Lists what you have borrowed from this host; for root, what "
          "everyone has. Root\ncan revoke a lease, which takes the device back "
          "even from a running pod.",
      .flags = {OutputFlag(&format),
                {"host-socket", "PATH", "The host helper's socket.",
                 &socket_path}},
      .max_operands = 2};
  const std::vector<std::string> operands = ParseOrExit(command, argc, argv);
  CheckOutputFormatOrExit(command, format);
  if (operands.empty())
    return ExitStatus(command, PrintLeases(socket_path, format));
  if (operands[0] != "revoke" || operands.size() != 2)
    ExitWithUsageError(command, "expected no argument, or \"revoke ID\"");
  const absl::Status status = RevokeHostLease(socket_path, operands[1]);
  if (status.ok())
    std::cout << "Revoked lease " << Printable(operands[1]) << ".\n";
  return ExitStatus(command, status);
}

}  // namespace drawbridge
