#include "unprivileged-agent/cli/claims_command.h"

#include <cstddef>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "base/command_line.h"
#include "base/cpu_set.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/cli/cluster_flags.h"
#include "unprivileged-agent/cli/output.h"
#include "unprivileged-agent/explain/claim_list.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/api_config.h"
#include "unprivileged-agent/kube/curl_transport.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

struct Settings {
  WorkloadFlags workload;
  std::string format = "table";
  std::string node;
  bool is_everywhere = false;
};

// The cells from DEVICE on: a row for each device, but one for all the CPUs of
// a request.
std::vector<TableRow> DeviceCells(const Json& entry) {
  const Json::array_t& devices = ListAt(entry, "devices");
  if (devices.empty()) {
    const char* state = TextAt(entry, "pod").empty() ? "Unused" : "Pending";
    return {
        {"", "", "", JsonAt(entry, "allocated") == true ? "Allocated" : state}};
  }
  auto are_cpus_of_one_request = [](const Json& a, const Json& b) {
    return !TextAt(a, "cpus").empty() && !TextAt(b, "cpus").empty() &&
           a.at("request") == b.at("request");
  };
  std::vector<TableRow> rows;
  for (size_t i = 0; i < devices.size();) {
    const Json& first = devices[i];
    CpuSet cpus = CpusIn(TextAt(first, "cpus"));
    size_t more = 0;
    for (++i; i < devices.size() && are_cpus_of_one_request(first, devices[i]);
         ++i, ++more)
      AddAll(CpusIn(TextAt(devices[i], "cpus")), &cpus);
    std::vector<std::string> addresses;
    for (const Json& address : ListAt(first, "addresses"))
      addresses.push_back(TextAt(address, ""));
    rows.push_back({absl::StrCat(TextAt(first, "device"),
                                 more == 0 ? "" : absl::StrCat("+", more)),
                    absl::StrJoin(addresses, ","), FormatCpuList(cpus),
                    TextAt(first, "state")});
  }
  return rows;
}

std::string AsTable(const std::vector<Json>& entries, bool has_namespaces) {
  std::vector<TableRow> rows = {{"NAMESPACE", "POD", "CLAIM", "NODE", "DEVICE",
                                 "ADDRESS", "CPUS", "STATE"}};
  for (const Json& entry : entries) {
    for (TableRow& row : DeviceCells(entry)) {
      row.insert(row.begin(), {TextAt(entry, "namespace"), TextAt(entry, "pod"),
                               TextAt(entry, "claim"), TextAt(entry, "node")});
      rows.push_back(std::move(row));
    }
  }
  for (TableRow& row : rows) {
    if (!has_namespaces) row.erase(row.begin());
  }
  return FormatTable(rows);
}

absl::Status Show(const Settings& settings) {
  ASSIGN_OR_RETURN(const ApiConfig server, settings.workload.Server());
  ApiClient api(MakeCurlTransport(server));
  RETURN_IF_ERROR(RequireResourceApi(&api));
  auto path = [&](absl::string_view group, absl::string_view resource) {
    return settings.is_everywhere ? absl::StrCat(group, "/", resource)
                                  : PathIn(server.name_space, group, resource);
  };
  ASSIGN_OR_RETURN(const ObjectList claims,
                   api.List({path(kResourceApi, "resourceclaims")}));
  absl::StatusOr<ObjectList> pods =
      api.List({.path = path("/api/v1", "pods"), .trim = TrimPodForClaimList});
  if (absl::IsPermissionDenied(pods.status())) {
    std::cerr << "Note: you may not list these pods, so a claim that a pod "
                 "waits for shows as Unused.\n";
    pods = ObjectList();
  }
  RETURN_IF_ERROR(pods.status());
  std::vector<Json> entries = ListClaims(claims.items, pods->items);
  std::erase_if(entries, [&](const Json& entry) {
    return !settings.node.empty() && TextAt(entry, "node") != settings.node;
  });
  if (settings.format != "table") {
    std::cout << FormatDocument({{"claims", entries}}, settings.format);
  } else if (entries.empty()) {
    std::cout << "No claims"
              << (settings.node.empty()
                      ? ""
                      : " on the node " + Quoted(settings.node))
              << (settings.is_everywhere
                      ? ""
                      : " in the namespace " + server.name_space)
              << ".\n";
  } else {
    std::cout << AsTable(entries, settings.is_everywhere);
  }
  return absl::OkStatus();
}

}  // namespace

int ClaimsCommand(int argc, char** argv) {
  Settings settings;
  CommandLine command{.program = "drawbridge claims",
                      .usage = "[FLAG...]",
                      .summary =
                          "Lists who holds what: each claim's pod, node, "
                          "devices, addresses and CPUs.",
                      .flags = settings.workload.Flags()};
  command.flags.insert(
      command.flags.end(),
      {{"all-namespaces", nullptr, "List the claims of every namespace.",
        &settings.is_everywhere, 'A'},
       {"node", "NAME", "List only this node's.", &settings.node},
       OutputFlag(&settings.format)});
  ParseOrExit(command, argc, argv);
  CheckOutputFormatOrExit(command, settings.format);
  return ExitStatus(command, Show(settings));
}

}  // namespace drawbridge
