#include "unprivileged-agent/cli/lease_output.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "base/text.h"
#include "batch/hooks/account.h"
#include "prometheus/gauge.h"
#include "prometheus/registry.h"
#include "prometheus/text_serializer.h"
#include "proto/host_helper.pb.h"
#include "rules/children.h"
#include "rules/device_parts.h"
#include "unprivileged-agent/cli/output.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/net/net_attributes.h"

namespace drawbridge {
namespace {

std::string StateName(int state) {
  return absl::AsciiStrToLower(v1::Lease::State_Name(state));
}

Json TimeOrNull(int64_t seconds) {
  return seconds == 0 ? Json()
                      : Json(Timestamp(absl::FromUnixSeconds(seconds)));
}

Json NumberOrNull(uint32_t number) {
  return number == 0 ? Json() : Json(number);
}

std::string Cell(const Json& value) {
  if (value.is_array())
    return absl::StrJoin(value.get<std::vector<std::string>>(), ",");
  if (value.is_null()) return "";
  return value.is_string() ? value.get<std::string>() : DumpJson(value);
}

// Each heading is a field's name in capitals.
std::string FormatColumns(const Json& leases, const TableRow& headings) {
  if (leases.empty()) return "No leases.\n";
  std::vector<TableRow> rows = {headings};
  for (const Json& lease : leases) {
    TableRow& row = rows.emplace_back();
    for (const std::string& heading : headings)
      row.push_back(Cell(JsonAt(lease, absl::AsciiStrToLower(heading))));
  }
  return FormatTable(rows);
}

}  // namespace

Json LeasesAsJson(const std::vector<v1::Lease>& leases) {
  Json list = Json::array();
  std::map<uid_t, std::string> names;
  for (const v1::Lease& lease : leases) {
    if (!names.contains(lease.uid()))
      names[lease.uid()] = FindAccount(lease.uid())
                               .value_or(Account{absl::StrCat(lease.uid())})
                               .name;
    const v1::Loan& loan = lease.loan();
    list.push_back(
        {{"id", lease.id()},
         {"uid", lease.uid()},
         {"user", names[lease.uid()]},
         {"job", lease.job()},
         {"node", lease.node()},
         {"device", NetDeviceName(lease.device())},
         {"name", KernelName(lease.device())},
         {"child", lease.has_child() ? DescribeChild(lease.child()) : ""},
         {"macs",
          std::vector<std::string>(loan.macs().begin(), loan.macs().end())},
         {"vlan",
          NumberOrNull(lease.child().type() == kVlan ? lease.child().vlan_id()
                                                     : loan.vlan_id())},
         {"tunnel",
          NumberOrNull(IsTunnel(lease.child()) ? lease.child().endpoint().id()
                                               : 0)},
         {"state", loan.end() == 0 ? StateName(lease.state()) : "ended"},
         {"since", TimeOrNull(loan.end() == 0 ? lease.since() : loan.end())},
         {"start", TimeOrNull(loan.start())},
         {"end", TimeOrNull(loan.end())},
         {"expires", TimeOrNull(lease.expires())},
         {"problem", Printable(lease.problem())}});
  }
  return list;
}

std::string FormatLeaseTable(const Json& leases) {
  std::string text =
      FormatColumns(leases, {"ID", "USER", "NODE", "DEVICE", "NAME", "STATE",
                             "SINCE", "JOB", "CHILD"});
  for (const Json& lease : leases) {
    if (const std::string problem = TextAt(lease, "problem"); !problem.empty())
      absl::StrAppend(&text, "\nLease ", Printable(TextAt(lease, "id")),
                      " is not restored yet: ", problem, ".\n");
  }
  return text;
}

std::string FormatLoanTable(const Json& leases) {
  return FormatColumns(leases, {"ID", "USER", "JOB", "NAME", "MACS", "VLAN",
                                "TUNNEL", "START", "END"});
}

std::string FormatLeaseMetrics(const Json& leases, bool is_up) {
  prometheus::Registry registry;
  auto family = [&](const char* name, const char* help) -> auto& {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
  };
  family("drawbridge_host_helper_up", "Whether the host helper has answered.")
      .Add({})
      .Set(is_up ? 1 : 0);
  auto& counts = family("drawbridge_host_leases", "Leases, by their state.");
  auto& times = family("drawbridge_host_lease_since_seconds",
                       "When the lease entered its state, as a Unix time.");
  for (int state = v1::Lease::State_MIN; is_up && state <= v1::Lease::State_MAX;
       ++state)
    counts.Add({{"state", StateName(state)}});
  for (const Json& lease : leases) {
    counts.Add({{"state", TextAt(lease, "state")}}).Increment();
    // Prometheus keeps the label "job" for its own scrapes.
    std::map<std::string, std::string> labels = {
        {"batch_job", Printable(TextAt(lease, "job"))}};
    for (const char* field : {"id", "user", "name", "child", "state"})
      labels[field] = Printable(TextAt(lease, field));
    absl::Time since;
    absl::ParseTime(absl::RFC3339_sec, TextAt(lease, "since"), &since, nullptr);
    times.Add(labels).Set(static_cast<double>(absl::ToUnixSeconds(since)));
  }
  return prometheus::TextSerializer().Serialize(registry.Collect());
}

}  // namespace drawbridge
