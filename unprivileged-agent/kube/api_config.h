// Where the API server is, and how to prove who we are.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_API_CONFIG_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_API_CONFIG_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace drawbridge {

// Given in place, or as a file. A file is read at each use, so it can rotate.
struct Credential {
  std::string data;
  std::string file;

  // Empty if neither is set.
  absl::StatusOr<std::string> Read() const;
};

// A kubeconfig's `exec`: a program that prints a token or a client certificate.
struct CredentialPlugin {
  std::string api_version;
  // A path, or a name to look for in $PATH.
  std::string command;
  std::vector<std::string> args;
  std::map<std::string, std::string> env;
  // Never, IfAvailable or Always.
  std::string interactive_mode;
  std::string install_hint;
  bool wants_cluster = false;
};

struct ApiConfig {
  // An https URL, without a final slash.
  std::string server;
  // The name that the server's certificate must have, if not the URL's.
  std::string tls_server_name;
  std::string proxy_url;
  // Without it, the system's authorities are trusted.
  Credential authority;
  Credential token;
  Credential client_certificate;
  Credential client_key;
  // Set only if there is no other credential. Nothing here runs it.
  std::optional<CredentialPlugin> plugin;
  // The context's, or the service account's; empty if it names none.
  std::string name_space;
};

struct KubeconfigFile {
  std::string text;
  // Relative paths in the text start beside it.
  std::string path;
};

// The current context of one file or more. As in kubectl, the first file to set
// current-context, or to have an item of some name, decides. A `context_name`
// takes the place of current-context.
absl::StatusOr<ApiConfig> ParseKubeconfig(
    const std::vector<KubeconfigFile>& files,
    const std::string& context_name = "");

absl::StatusOr<ApiConfig> LoadKubeconfig(const std::vector<std::string>& paths,
                                         const std::string& context_name = "");

// From that kubeconfig, or with an empty path from the pod's service account.
// For the daemons, which run no credential plugin.
absl::StatusOr<ApiConfig> LoadApiConfig(const std::string& kubeconfig_path);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_KUBE_API_CONFIG_H_
