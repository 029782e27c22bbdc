// drawbridge-settings: parses YAML and asks the account directory for the
// helpers, with no capability. No user can talk to it. See child_calls.proto.

#include <unistd.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/command_line.h"
#include "base/daemon.h"
#include "base/frames.h"
#include "base/status.h"
#include "base/status_fields.h"
#include "confinement/privileges.h"
#include "proto/child_calls.pb.h"
#include "settings/node_config.h"
#include "settings/policy_server.h"
#include "settings/vendor_cdi.h"

namespace drawbridge {
namespace {

absl::Status AnswerNode(const v1::NodeSettingsRequest& request,
                        v1::NodeSettingsReply* reply) {
  if (request.has_parse_config()) {
    const v1::SettingsFile& file = request.parse_config().file();
    ASSIGN_OR_RETURN(*reply->mutable_config(),
                     ParseNodeConfig(file.text(), file.path(),
                                     request.parse_config().node_name()));
  } else {
    const v1::NodeSettingsRequest::VendorCdi& asked = request.find_vendor_cdi();
    reply->set_vendor_cdi_device(FindVendorCdiDevice(
        {asked.folders().begin(), asked.folders().end()}, asked.kinds(),
        asked.gpu(), {asked.other_nodes().begin(), asked.other_nodes().end()}));
  }
  return absl::OkStatus();
}

absl::Status ServeNode() {
  // Keep the helper's uid, which may be the only one that can read a vendor's
  // spec.
  RETURN_IF_ERROR(DropPrivileges(std::nullopt).status());
  v1::NodeSettingsRequest request;
  RETURN_IF_ERROR(ReceiveFrame(STDIN_FILENO, &request));
  v1::NodeSettingsReply reply;
  const absl::Status status = AnswerNode(request, &reply);
  SetStatus(status, reply.mutable_answer());
  return SendFrame(STDIN_FILENO, reply);
}

absl::Status ServeHost() {
  RETURN_IF_ERROR(LeaveRoot(kTrustedUid));
  ServePolicy(STDIN_FILENO);
}

}  // namespace
}  // namespace drawbridge

int main(int argc, char** argv) {
  const drawbridge::CommandLine command{
      .program = "drawbridge-settings",
      .usage = "policy|node",
      .summary =
          "Reads the settings of drawbridge-host-helper or drawbridge-helper, "
          "which start it.",
      .max_operands = 1};
  const std::vector<std::string> operands =
      drawbridge::ParseOrExit(command, argc, argv);
  if (operands.empty() || (operands[0] != "policy" && operands[0] != "node"))
    drawbridge::ExitWithUsageError(command, "say policy or node");
  drawbridge::InitDaemon(command.program);
  return drawbridge::ExitStatus(command, operands[0] == "node"
                                             ? drawbridge::ServeNode()
                                             : drawbridge::ServeHost());
}
