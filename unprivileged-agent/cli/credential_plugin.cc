#include "unprivileged-agent/cli/credential_plugin.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "unprivileged-agent/kube/api_config.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

namespace {

std::vector<char*> Pointers(std::vector<std::string>* texts) {
  std::vector<char*> pointers;
  for (std::string& text : *texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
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
  ASSIGN_OR_RETURN(const Json question,
                   Question(config, plugin, is_interactive));
  std::map<std::string, std::string> added = plugin.env;
  added["KUBERNETES_EXEC_INFO"] = DumpJson(question);
  std::vector<std::string> variables;
  for (char** own = environ; *own != nullptr; ++own)
    variables.emplace_back(*own);
  std::erase_if(variables, [&](const std::string& own) {
    return added.contains(own.substr(0, own.find('=')));
  });
  for (const auto& [name, value] : added)
    variables.push_back(absl::StrCat(name, "=", value));
  std::vector<std::string> words = plugin.args;
  words.insert(words.begin(), plugin.command);

  std::array<int, 2> ends;
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoStatus("pipe");
  const UniqueFd output(ends[0]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  if (!is_interactive)
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
                                     O_RDONLY, 0);
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, plugin.command.c_str(), &actions, nullptr,
                   Pointers(&words).data(), Pointers(&variables).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0)
    return absl::FailedPreconditionError(
        absl::StrCat(std::generic_category().message(error),
                     plugin.install_hint.empty() ? "" : ". ",
                     Printable(plugin.install_hint)));

  absl::StatusOr<std::string> text =
      ReadToEnd(output.get(), "its output", kMaxFileSize);
  if (!text.ok()) kill(pid, SIGKILL);
  siginfo_t end{};
  waitid(P_PID, pid, &end, WEXITED);
  if (text.ok() && end.si_status != 0)
    return absl::FailedPreconditionError(absl::StrCat(
        "it ended with the ", end.si_code == CLD_EXITED ? "status " : "signal ",
        end.si_status));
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
