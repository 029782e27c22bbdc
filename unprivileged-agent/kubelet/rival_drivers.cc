#include "unprivileged-agent/kubelet/rival_drivers.h"

#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/grpc_support.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "proto/kubelet_registration.grpc.pb.h"
#include "proto/kubelet_registration.pb.h"
#include "unprivileged-agent/kubelet/kubelet_plugin.h"

namespace drawbridge {
namespace {

using RegistrationStub = pluginregistration::Registration::Stub;

// Empty unless a DRA driver answers there.
std::string DriverAt(const std::string& socket_path) {
  absl::StatusOr<UniqueFd> connection = ConnectToUnixSocket(socket_path);
  if (!connection.ok()) return "";
  RegistrationStub stub(ChannelFromSocket(*std::move(connection)));
  const absl::StatusOr<pluginregistration::PluginInfo> info =
      CallUnary(&stub, &RegistrationStub::GetInfo,
                pluginregistration::InfoRequest(), absl::Seconds(5));
  return info.ok() && info->type() == "DRAPlugin" ? info->name() : "";
}

}  // namespace

absl::Status RequireNoRival(const std::string& kubelet_root,
                            const std::vector<std::string>& drivers) {
  const std::filesystem::path own = RegistrationDirectory(kubelet_root);
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(
           own.parent_path(),
           std::filesystem::directory_options::skip_permission_denied, error),
       end;
       entry != end; entry.increment(error)) {
    if (entry->path().parent_path() == own || !entry->is_socket(error))
      continue;
    if (const std::string name = DriverAt(entry->path());
        std::ranges::count(drivers, name) > 0)
      return absl::FailedPreconditionError(absl::StrCat(
          "another driver is serving ", name, " on this node, at ",
          Printable(entry->path().string()),
          "; uninstall it first, or give ours another driverName"));
  }
  return absl::OkStatus();
}

}  // namespace drawbridge
