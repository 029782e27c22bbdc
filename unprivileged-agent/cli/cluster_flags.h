#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CLUSTER_FLAGS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CLUSTER_FLAGS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/command_line.h"
#include "unprivileged-agent/kube/api_config.h"

namespace drawbridge {

// How the command line finds a cluster.
struct ClusterFlags {
  std::string kubeconfig;
  std::string name_space = "drawbridge";
  std::string context;

  std::vector<Flag> Flags();

  // From the flag, the files of $KUBECONFIG that exist, ~/.kube/config,
  // or the pod's service account. NotFound only if there is none of these.
  absl::StatusOr<ApiConfig> Server() const;
};

// The same for a command about the user's own pods, with kubectl's flags.
struct WorkloadFlags {
  ClusterFlags cluster{.name_space = ""};

  std::vector<Flag> Flags();

  // As ClusterFlags::Server, with the namespace that kubectl would use.
  absl::StatusOr<ApiConfig> Server() const;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CLUSTER_FLAGS_H_
