#include "unprivileged-agent/cli/doctor_runtime.h"

#include <unistd.h>

#include <algorithm>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "base/grpc_support.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "proto/cri.grpc.pb.h"
#include "proto/cri.pb.h"
#include "unprivileged-agent/cli/doctor_report.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

using RuntimeStub = runtime::v1::RuntimeService::Stub;

constexpr absl::Duration kTimeout = absl::Seconds(10);

// A runtime that is down counts as one that does.
bool ServesKubelet(const std::string& socket_path) {
  return !absl::IsUnimplemented(AskForVersion(socket_path).status());
}

absl::StatusOr<Diagnosis> AskAboutCdi(const std::string& cri_socket) {
  ASSIGN_OR_RETURN(UniqueFd connection, ConnectToUnixSocket(cri_socket));
  RuntimeStub stub(ChannelFromSocket(std::move(connection)));
  ASSIGN_OR_RETURN(const runtime::v1::RuntimeVersion version,
                   AskForVersion(cri_socket));
  const std::string name = absl::StrCat(version.name(), " ", version.version());
  if (version.name() != "containerd")
    return Diagnosis::Skipped(name + " does not tell; CRI-O always has CDI on");
  runtime::v1::StatusQuery query;
  query.set_verbose(true);
  ASSIGN_OR_RETURN(runtime::v1::RuntimeStatus status,
                   CallUnary(&stub, &RuntimeStub::Status, query, kTimeout));
  ASSIGN_OR_RETURN(const Json config,
                   ParseJson((*status.mutable_details())["config"]));
  if (!config.contains("cdiSpecDirs"))
    return Diagnosis::Failed(name + " has no CDI",
                             "upgrade it to 1.7 or later");
  if (JsonAt(config, "enableCDI") == false)
    return Diagnosis::Failed(
        name + " has CDI switched off",
        "set `enable_cdi = true` in its CRI settings, and restart it");
  if (std::ranges::none_of(
          ListAt(config, "cdiSpecDirs"), [](const Json& entry) {
            const std::string folder = TextAt(entry, "");
            return absl::StripSuffix(absl::StripPrefix(folder, "/var"), "/") ==
                   "/run/cdi";
          }))
    return Diagnosis::Failed(
        name + " does not read /run/cdi",
        "add /var/run/cdi to its `cdi_spec_dirs`, and restart it");
  return Diagnosis::Ok(name + " reads /run/cdi");
}

}  // namespace

absl::StatusOr<runtime::v1::RuntimeVersion> AskForVersion(
    const std::string& cri_socket) {
  ASSIGN_OR_RETURN(UniqueFd connection, ConnectToUnixSocket(cri_socket));
  RuntimeStub stub(ChannelFromSocket(std::move(connection)));
  return CallUnary(&stub, &RuntimeStub::Version, runtime::v1::VersionQuery(),
                   kTimeout);
}

std::string FindCriSocket() {
  for (const char* path :
       {"/run/k3s/containerd/containerd.sock", "/run/crio/crio.sock",
        "/run/containerd/containerd.sock"}) {
    // A host's own engine is out of a user's reach. Docker's serves no kubelet.
    if (access(path, W_OK) == 0 && ServesKubelet(path)) return path;
  }
  return "";
}

Diagnosis CheckCdi(const Patient& patient) {
  if (!patient.is_node()) return Diagnosis::Skipped(kNotANode);
  const absl::StatusOr<Diagnosis> answer = AskAboutCdi(patient.cri_socket);
  if (answer.ok()) return *answer;
  return Diagnosis::Failed(
      absl::StrCat("the runtime does not answer as the kubelet needs: ",
                   answer.status().message()),
      "start it with its CRI plugin on, or name the kubelet's own with "
      "--cri-socket");
}

Diagnosis CheckNri(const Patient& patient) {
  if (!patient.is_node()) return Diagnosis::Skipped(kNotANode);
  const absl::Status status = ConnectToUnixSocket(patient.nri_socket).status();
  if (status.ok())
    return Diagnosis::Ok("the runtime listens on " + patient.nri_socket);
  const std::string finding = absl::StrCat(
      status.message(),
      "; only claims of device nodes work, and none of links or CPUs");
  const std::string fix =
      "for containerd, set `disable = false` under "
      "[plugins.\"io.containerd.nri.v1.nri\"]; for CRI-O, `enable_nri = true`. "
      "Then restart it";
  const bool is_needed =
      patient.config.cpu().enabled() ||
      (patient.config.net().enabled() && !patient.config.net().verbs_only());
  return is_needed ? Diagnosis::Failed(finding, fix)
                   : Diagnosis::Warning(finding, fix);
}

}  // namespace drawbridge
