#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_AGENT_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_AGENT_H_

#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "base/default_paths.h"
#include "base/this_node.h"
#include "proto/settings.pb.h"

namespace drawbridge {

struct AgentSettings {
  std::string config;
  std::string node_name = DefaultNodeName();
  std::string name_space = "drawbridge";
  std::string kubeconfig;
  std::string kubelet_root = kDefaultKubeletRoot;
  std::string helper_socket = kDefaultHelperSocket;
  std::string handlers_directory = kDefaultHandlersFolder;
  std::string http_address = ":9478";
  std::string metrics_socket;
};

// Fails while another driver has one of the names in `config`.
absl::Status CheckDriverNames(const v1::NodeConfig& config,
                              const std::string& kubelet_root);

// Serves every family of the node configuration until `stop` is requested.
absl::Status RunAgent(const AgentSettings& settings,
                      const std::stop_token& stop);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_AGENT_AGENT_H_
