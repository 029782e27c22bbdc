#include "privileged-helper/node/settings_client.h"

#include <sys/wait.h>

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/files.h"
#include "base/frames.h"
#include "base/status.h"
#include "base/status_fields.h"
#include "base/unique_fd.h"
#include "privileged-helper/process/spawn.h"
#include "proto/child_calls.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {
namespace {

absl::StatusOr<v1::NodeSettingsReply> Ask(
    const v1::NodeSettingsRequest& request) {
  ASSIGN_OR_RETURN(ChildProgram child, StartChild({kSettingsProgram, "node"}));
  v1::NodeSettingsReply reply;
  absl::Status status = SendFrame(child.socket.get(), request);
  if (status.ok()) status = ReceiveFrame(child.socket.get(), &reply);
  child.socket = UniqueFd();
  waitpid(child.pid, nullptr, 0);
  RETURN_IF_ERROR(WithContext(status, kSettingsProgram));
  RETURN_IF_ERROR(StatusOf(reply.answer()));
  return reply;
}

}  // namespace

absl::StatusOr<v1::NodeConfig> AskForNodeConfig(const std::string& path,
                                                const std::string& node_name) {
  v1::NodeSettingsRequest request;
  v1::SettingsFile* file = request.mutable_parse_config()->mutable_file();
  request.mutable_parse_config()->set_node_name(node_name);
  file->set_path(path);
  if (!path.empty()) {
    ASSIGN_OR_RETURN(*file->mutable_text(), ReadFile(path));
  }
  ASSIGN_OR_RETURN(const v1::NodeSettingsReply reply, Ask(request));
  return reply.config();
}

absl::StatusOr<std::string> AskForVendorCdiDevice(
    const v1::NodeSettingsRequest::VendorCdi& question) {
  v1::NodeSettingsRequest request;
  *request.mutable_find_vendor_cdi() = question;
  ASSIGN_OR_RETURN(const v1::NodeSettingsReply reply, Ask(request));
  return reply.vendor_cdi_device();
}

}  // namespace drawbridge
