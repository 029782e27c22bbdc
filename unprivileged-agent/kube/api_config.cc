#include "unprivileged-agent/kube/api_config.h"

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/command_line.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "settings/settings_file.h"
#include "settings/yaml_reader.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

constexpr char kServiceAccount[] =
    "/var/run/secrets/kubernetes.io/serviceaccount/";

// A kubeconfig has many fields that are not ours, so it is read leniently.
std::string ChildText(const YAML::Node& node, const std::string& key) {
  return YamlChild(node, key).Scalar();
}

absl::Status Refuse(const std::string& path, const YAML::Node& where,
                    absl::string_view problem) {
  return absl::InvalidArgumentError(Printable(absl::StrCat(
      path, ":", std::max(where.Mark().line, 0) + 1, ": ", problem)));
}

struct NodeInFile {
  std::string path;
  YAML::Node node;
};

// The `kind` entry of the first item of that kind that `owner` names in `key`.
absl::StatusOr<NodeInFile> FindNamed(const std::vector<NodeInFile>& documents,
                                     const std::string& kind,
                                     const NodeInFile& owner,
                                     const std::string& key) {
  const YAML::Node name = YamlChild(owner.node, key);
  for (const auto& [path, document] : documents) {
    const YAML::Node list = YamlChild(document, kind + "s");
    for (size_t i = 0; list.IsSequence() && i < list.size(); ++i) {
      if (ChildText(list[i], "name") == name.Scalar())
        return NodeInFile{path, YamlChild(list[i], kind)};
    }
  }
  return Refuse(
      owner.path, name,
      absl::StrCat("there is no ", kind, " named ", Quoted(name.Scalar())));
}

// Empty if `key` is not set.
absl::StatusOr<std::string> ReadText(const std::string& path,
                                     const YAML::Node& owner,
                                     const std::string& key) {
  const YAML::Node value = YamlChild(owner, key);
  if (value.IsMap() || value.IsSequence())
    return Refuse(path, value, key + ": expected text");
  return value.Scalar();
}

// The same, for the name of a file that can be read.
absl::StatusOr<std::string> ReadFileName(const std::string& path,
                                         const YAML::Node& owner,
                                         const std::string& key) {
  ASSIGN_OR_RETURN(const std::string name, ReadText(path, owner, key));
  if (name.empty()) return "";
  std::string file = std::filesystem::path(path).parent_path() / name;
  if (access(file.c_str(), R_OK) == 0) return file;
  return Refuse(path, YamlChild(owner, key),
                ErrnoStatus(key + ": " + file).message());
}

absl::StatusOr<Credential> ReadPem(const std::string& path,
                                   const YAML::Node& owner,
                                   const std::string& key) {
  Credential credential;
  ASSIGN_OR_RETURN(const std::string encoded,
                   ReadText(path, owner, key + "-data"));
  if (!absl::Base64Unescape(encoded, &credential.data))
    return Refuse(path, YamlChild(owner, key + "-data"),
                  key + "-data is not base64");
  if (credential.data.empty()) {
    ASSIGN_OR_RETURN(credential.file, ReadFileName(path, owner, key));
  }
  return credential;
}

absl::Status ReadCluster(const std::string& path, const YAML::Node& cluster,
                         ApiConfig* config) {
  config->server =
      std::string(absl::StripSuffix(ChildText(cluster, "server"), "/"));
  if (!config->server.starts_with("https://"))
    return Refuse(path, cluster, "the cluster's server must be an https URL");
  if (const YAML::Node skip = YamlChild(cluster, "insecure-skip-tls-verify");
      skip.as<bool>(false)) {
    return Refuse(path, skip,
                  "the server's certificate is always verified; give "
                  "certificate-authority in place of insecure-skip-tls-verify");
  }
  ASSIGN_OR_RETURN(config->tls_server_name,
                   ReadText(path, cluster, "tls-server-name"));
  ASSIGN_OR_RETURN(config->proxy_url, ReadText(path, cluster, "proxy-url"));
  ASSIGN_OR_RETURN(config->authority,
                   ReadPem(path, cluster, "certificate-authority"));
  return absl::OkStatus();
}

absl::StatusOr<CredentialPlugin> ReadPlugin(const std::string& path,
                                            const YAML::Node& exec) {
  CredentialPlugin plugin{
      .wants_cluster = YamlChild(exec, "provideClusterInfo").as<bool>(false)};
  ASSIGN_OR_RETURN(plugin.api_version, ReadText(path, exec, "apiVersion"));
  ASSIGN_OR_RETURN(plugin.command, ReadText(path, exec, "command"));
  ASSIGN_OR_RETURN(plugin.interactive_mode,
                   ReadText(path, exec, "interactiveMode"));
  ASSIGN_OR_RETURN(plugin.install_hint, ReadText(path, exec, "installHint"));
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1")
    return Refuse(path, exec,
                  "exec.apiVersion: expected client.authentication.k8s.io/v1 "
                  "or /v1beta1");
  if (plugin.command.empty())
    return Refuse(path, exec, "exec.command is missing");
  if (absl::StrContains(plugin.command, '/'))
    plugin.command = std::filesystem::path(path).parent_path() / plugin.command;
  if (plugin.interactive_mode.empty()) plugin.interactive_mode = "IfAvailable";
  if (plugin.interactive_mode != "Never" &&
      plugin.interactive_mode != "IfAvailable" &&
      plugin.interactive_mode != "Always")
    return Refuse(
        path, exec,
        "exec.interactiveMode: expected Never, IfAvailable or Always");
  for (const std::string key : {"args", "env"}) {
    const YAML::Node list = YamlChild(exec, key);
    if (!list.IsNull() && !list.IsSequence())
      return Refuse(path, list,
                    absl::StrCat("exec.", key, ": expected a list"));
  }
  for (const YAML::Node& item : YamlChild(exec, "args")) {
    if (!item.IsScalar()) return Refuse(path, item, "exec.args: expected text");
    plugin.args.push_back(item.Scalar());
  }
  for (const YAML::Node& item : YamlChild(exec, "env")) {
    const std::string name = ChildText(item, "name");
    if (name.empty())
      return Refuse(path, item, "exec.env: expected a name and a value");
    ASSIGN_OR_RETURN(plugin.env[name], ReadText(path, item, "value"));
  }
  return plugin;
}

absl::Status ReadUser(const std::string& path, const YAML::Node& user,
                      ApiConfig* config) {
  for (const std::string key : {"auth-provider", "username", "as"}) {
    if (!YamlChild(user, key).IsNull())
      return Refuse(
          path, YamlChild(user, key),
          absl::StrCat(
              Quoted(key),
              " is not supported; use a token, a client certificate or exec"));
  }
  ASSIGN_OR_RETURN(config->token.file, ReadFileName(path, user, "tokenFile"));
  if (config->token.file.empty()) {
    ASSIGN_OR_RETURN(config->token.data, ReadText(path, user, "token"));
  }
  ASSIGN_OR_RETURN(config->client_certificate,
                   ReadPem(path, user, "client-certificate"));
  ASSIGN_OR_RETURN(config->client_key, ReadPem(path, user, "client-key"));
  if (const YAML::Node exec = YamlChild(user, "exec"); !exec.IsNull()) {
    ASSIGN_OR_RETURN(config->plugin, ReadPlugin(path, exec));
  }
  for (const Credential* given :
       {&config->token, &config->client_certificate}) {
    if (!given->data.empty() || !given->file.empty()) config->plugin.reset();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> Credential::Read() const {
  if (!data.empty() || file.empty()) return data;
  return ReadFile(file);
}

absl::StatusOr<ApiConfig> ParseKubeconfig(
    const std::vector<KubeconfigFile>& files, const std::string& context_name) {
  std::vector<NodeInFile> documents;
  for (const auto& [text, path] : files) {
    ASSIGN_OR_RETURN(const YAML::Node document, ParseSettingsFile(text, path));
    documents.push_back({path, document});
  }
  if (!context_name.empty()) {
    YAML::Node choice;
    choice["current-context"] = context_name;
    documents.insert(documents.begin(), {documents.front().path, choice});
  }
  const auto current =
      std::ranges::find_if(documents, [](const NodeInFile& one) {
        return !ChildText(one.node, "current-context").empty();
      });
  if (current == documents.end())
    return Refuse(documents.front().path, documents.front().node,
                  "current-context is not set");
  ASSIGN_OR_RETURN(
      const NodeInFile context,
      FindNamed(documents, "context", *current, "current-context"));
  ASSIGN_OR_RETURN(const NodeInFile cluster,
                   FindNamed(documents, "cluster", context, "cluster"));
  ASSIGN_OR_RETURN(const NodeInFile user,
                   FindNamed(documents, "user", context, "user"));
  ApiConfig config{.name_space = ChildText(context.node, "namespace")};
  RETURN_IF_ERROR(ReadCluster(cluster.path, cluster.node, &config));
  RETURN_IF_ERROR(ReadUser(user.path, user.node, &config));
  return config;
}

absl::StatusOr<ApiConfig> LoadKubeconfig(const std::vector<std::string>& paths,
                                         const std::string& context_name) {
  std::vector<KubeconfigFile> files;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(std::string text, ReadFile(path));
    files.push_back({std::move(text), path});
  }
  return ParseKubeconfig(files, context_name);
}

absl::StatusOr<ApiConfig> LoadApiConfig(const std::string& kubeconfig_path) {
  if (!kubeconfig_path.empty()) {
    ASSIGN_OR_RETURN(ApiConfig config, LoadKubeconfig({kubeconfig_path}));
    if (!config.plugin) return config;
    return absl::InvalidArgumentError(Printable(kubeconfig_path) +
                                      ": only the command line runs \"exec\"; "
                                      "use a token or a client certificate");
  }
  std::string host = Environment("KUBERNETES_SERVICE_HOST");
  const std::string port = Environment("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty())
    return absl::FailedPreconditionError(
        "not running in a pod; give --kubeconfig");
  if (absl::StrContains(host, ':')) host = absl::StrCat("[", host, "]");
  return ApiConfig{
      .server = absl::StrCat("https://", host, ":", port),
      .authority = {.file = absl::StrCat(kServiceAccount, "ca.crt")},
      .token = {.file = absl::StrCat(kServiceAccount, "token")},
      .name_space =
          ReadFile(absl::StrCat(kServiceAccount, "namespace")).value_or("")};
}

}  // namespace drawbridge
