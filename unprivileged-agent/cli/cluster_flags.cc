#include "unprivileged-agent/cli/cluster_flags.h"

#include <unistd.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "base/command_line.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/cli/credential_plugin.h"
#include "unprivileged-agent/kube/api_config.h"

namespace drawbridge {

std::vector<Flag> ClusterFlags::Flags() {
  return {
      {"kubeconfig", "FILE",
       "Without it: $KUBECONFIG, ~/.kube/config, or the pod's service account.",
       &kubeconfig},
      {"namespace", "NAME", "Where Drawbridge is installed.", &name_space}};
}

absl::StatusOr<ApiConfig> ClusterFlags::Server() const {
  std::vector<std::string> files =
      absl::StrSplit(Environment("KUBECONFIG"), ':', absl::SkipEmpty());
  if (files.empty()) files.push_back(Environment("HOME") + "/.kube/config");
  const std::string first = files[0];
  std::erase_if(files, [](const std::string& file) {
    return access(file.c_str(), F_OK) != 0;
  });
  if (!kubeconfig.empty()) files = {kubeconfig};
  if (files.empty() && Environment("KUBERNETES_SERVICE_HOST").empty())
    return absl::NotFoundError("there is no kubeconfig at " + Quoted(first) +
                               "; name one with --kubeconfig");
  absl::StatusOr<ApiConfig> server =
      files.empty() ? LoadApiConfig("") : LoadKubeconfig(files, context);
  if (server.ok()) server = RunCredentialPlugin(*std::move(server));
  if (!server.ok())
    return absl::FailedPreconditionError(server.status().message());
  return server;
}

std::vector<Flag> WorkloadFlags::Flags() {
  return {
      cluster.Flags().front(),
      {"context", "NAME", "The kubeconfig's context, if not its current one.",
       &cluster.context},
      {"namespace", "NAME", "Without it: the context's, or default.",
       &cluster.name_space, 'n'}};
}

absl::StatusOr<ApiConfig> WorkloadFlags::Server() const {
  ASSIGN_OR_RETURN(ApiConfig server, cluster.Server());
  if (!cluster.name_space.empty()) server.name_space = cluster.name_space;
  if (server.name_space.empty()) server.name_space = "default";
  if (!IsDnsLabel(server.name_space))
    return absl::InvalidArgumentError(Quoted(server.name_space) +
                                      " is not a namespace's name");
  return server;
}

}  // namespace drawbridge
