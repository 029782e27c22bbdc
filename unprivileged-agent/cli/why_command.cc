#include "unprivileged-agent/cli/why_command.h"

#include <iostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/command_line.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/cli/cluster_flags.h"
#include "unprivileged-agent/cli/output.h"
#include "unprivileged-agent/explain/cluster_view.h"
#include "unprivileged-agent/explain/explain_pod.h"
#include "unprivileged-agent/explain/finding.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/api_config.h"
#include "unprivileged-agent/kube/curl_transport.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

// NAME, or pod/NAME as kubectl prints it.
std::string PodNameOrExit(const CommandLine& command,
                          const std::vector<std::string>& operands) {
  if (operands.empty()) ExitWithUsageError(command, "name a pod");
  absl::string_view name = operands[0];
  for (const char* prefix : {"pod/", "pods/", "po/"}) {
    if (absl::ConsumePrefix(&name, prefix)) break;
  }
  if (!IsDnsSubdomain(name))
    ExitWithUsageError(command, Quoted(operands[0]) +
                                    " is not a pod's name; give NAME or "
                                    "pod/NAME, and its namespace with -n");
  return std::string(name);
}

std::string AsText(const Explanation& explanation) {
  std::string text = Printable(explanation.summary) + "\n";
  for (const PodFinding& finding : explanation.findings) {
    absl::StrAppend(&text, "\n", Printable(finding.text), "\n");
    for (const std::string& detail : finding.details)
      absl::StrAppend(&text, "  ", Printable(detail), "\n");
    absl::StrAppend(&text, "Fix: ", Printable(finding.fix), "\n");
  }
  if (!explanation.notes.empty()) text += "\n";
  for (const std::string& note : explanation.notes)
    absl::StrAppend(&text, "Note: ", Printable(note), "\n");
  return text;
}

Json PrintableList(const std::vector<std::string>& texts) {
  Json list = Json::array();
  for (const std::string& text : texts) list.push_back(Printable(text));
  return list;
}

Json AsDocument(const ClusterView& view, const Explanation& explanation) {
  Json findings = Json::array();
  for (const PodFinding& finding : explanation.findings)
    findings.push_back({{"cause", finding.cause},
                        {"finding", Printable(finding.text)},
                        {"details", PrintableList(finding.details)},
                        {"fix", Printable(finding.fix)}});
  return {{"namespace", view.name_space()},
          {"pod", TextAt(view.pod, "metadata.name")},
          {"node", TextAt(view.pod, "spec.nodeName")},
          {"state", explanation.state},
          {"summary", Printable(explanation.summary)},
          {"findings", findings},
          {"notes", PrintableList(explanation.notes)}};
}

absl::Status Explain(const WorkloadFlags& flags, const std::string& pod,
                     const std::string& format) {
  ASSIGN_OR_RETURN(const ApiConfig server, flags.Server());
  ApiClient api(MakeCurlTransport(server));
  ASSIGN_OR_RETURN(const ClusterView view,
                   ReadClusterView(&api, server.name_space, pod));
  const Explanation explanation = ExplainPod(view);
  std::cout << (format == "table"
                    ? AsText(explanation)
                    : FormatDocument(AsDocument(view, explanation), format));
  return absl::OkStatus();
}

}  // namespace

int WhyCommand(int argc, char** argv) {
  WorkloadFlags flags;
  std::string format = "table";
  CommandLine command{.program = "drawbridge why",
                      .usage = "POD [FLAG...]",
                      .summary =
                          "Says why a pod is Pending or stuck, and how to fix "
                          "it. It only reads, with your\n"
                          "own rights. POD is NAME or pod/NAME.",
                      .flags = flags.Flags(),
                      .max_operands = 1};
  command.flags.push_back(OutputFlag(&format));
  const std::string pod =
      PodNameOrExit(command, ParseOrExit(command, argc, argv));
  CheckOutputFormatOrExit(command, format);
  return ExitStatus(command, Explain(flags, pod, format));
}

}  // namespace drawbridge
