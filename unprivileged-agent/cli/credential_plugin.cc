#include "unprivileged-agent/cli/credential_plugin.h"

#include <unistd.h>

#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/environment.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/io.hpp>
#include <boost/process/pipe.hpp>
#include <cstdio>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/command_line.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/kube/api_config.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

namespace {

namespace bp = ::boost::process;

// Boost's own search needs a library that we do not link.
std::string PathOf(const std::string& command) {
  if (absl::StrContains(command, '/')) return command;
  for (const absl::string_view folder :
       absl::StrSplit(Environment("PATH"), ':')) {
    std::string path = absl::StrCat(folder, "/", command);
    if (absl::StartsWith(folder, "/") && access(path.c_str(), X_OK) == 0)
      return path;
  }
  return "";
}

absl::StatusOr<Json> Question(const ApiConfig& config,
                              const CredentialPlugin& plugin,
                              bool is_interactive) {
  Json spec = {{"interactive", is_interactive}};
  if (plugin.wants_cluster) {
    ASSIGN_OR_RETURN(const std::string authority, config.authority.Read());
    spec["cluster"] = {
        {"server", config.server},
        {"tls-server-name", config.tls_server_name},
        {"proxy-url", config.proxy_url},
        {"certificate-authority-data", absl::Base64Escape(authority)}};
  }
  return Json{{"apiVersion", plugin.api_version},
              {"kind", "ExecCredential"},
              {"spec", spec}};
}

absl::StatusOr<std::string> OutputOf(const ApiConfig& config,
                                     const CredentialPlugin& plugin) {
  const bool is_interactive =
      plugin.interactive_mode != "Never" && isatty(STDIN_FILENO) == 1;
  if (plugin.interactive_mode == "Always" && !is_interactive)
    return absl::FailedPreconditionError("it needs a terminal");
  bp::environment environment = boost::this_process::environment();
  for (const auto& [name, value] : plugin.env) environment[name] = value;
  ASSIGN_OR_RETURN(const Json question,
                   Question(config, plugin, is_interactive));
  environment["KUBERNETES_EXEC_INFO"] = DumpJson(question);

  bp::pipe output;
  std::error_code error;
  auto start = [&](const auto& input) {
    return bp::child(bp::exe = PathOf(plugin.command), bp::args = plugin.args,
                     environment, bp::std_in<input, bp::std_out> output, error);
  };
  bp::child child = is_interactive ? start(stdin) : start(bp::null);
  if (error)
    return absl::FailedPreconditionError(
        absl::StrCat(error.message(), plugin.install_hint.empty() ? "" : ". ",
                     Printable(plugin.install_hint)));
  ASSIGN_OR_RETURN(std::string text, ReadToEnd(output.native_source(),
                                               "its output", kMaxFileSize));
  child.wait(error);
  if (child.exit_code() != 0)
    return absl::FailedPreconditionError(
        absl::StrCat("it ended with the status ", child.exit_code()));
  return text;
}

absl::Status FillIn(const CredentialPlugin& plugin, ApiConfig* config) {
  ASSIGN_OR_RETURN(const std::string text, OutputOf(*config, plugin));
  // A parser's message could quote the secret.
  const Json answer = ParseJson(text).value_or(Json());
  if (TextAt(answer, "kind") != "ExecCredential" ||
      TextAt(answer, "apiVersion") != plugin.api_version)
    return absl::FailedPreconditionError("it printed no ExecCredential of " +
                                         plugin.api_version);
  config->token.data = TextAt(answer, "status.token");
  config->client_certificate.data =
      TextAt(answer, "status.clientCertificateData");
  config->client_key.data = TextAt(answer, "status.clientKeyData");
  if (config->client_certificate.data.empty() !=
          config->client_key.data.empty() ||
      (config->token.data.empty() && config->client_key.data.empty()))
    return absl::FailedPreconditionError(
        "it printed neither a token nor a certificate with its key");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ApiConfig> RunCredentialPlugin(ApiConfig config) {
  if (const std::optional<CredentialPlugin> plugin =
          std::exchange(config.plugin, std::nullopt))
    RETURN_IF_ERROR(WithContext(
        FillIn(*plugin, &config),
        "the kubeconfig's credential plugin " + Quoted(plugin->command)));
  return config;
}

}  // namespace drawbridge
