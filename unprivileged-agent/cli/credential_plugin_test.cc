#include "unprivileged-agent/cli/credential_plugin.h"

#include <sys/stat.h>

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/kube/api_config.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

namespace {

constexpr char kPrintToken[] =
    R"(echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "secret"}}')";

class CredentialPluginTest : public ::testing::Test {
 protected:
  // The script is ./login, beside the kubeconfig.
  absl::StatusOr<ApiConfig> Run(const std::string& script,
                                const std::string& fields = "command: ./login",
                                const std::string& of_user = "") {
    chmod(scratch_.Write("login", "#!/bin/sh\n" + script).c_str(), 0700);
    ASSIGN_OR_RETURN(
        const ApiConfig config,
        LoadKubeconfig({scratch_.Write(
            "config",
            absl::StrCat("current-context: x\ncontexts: [{name: x, context: "
                         "{cluster: c, user: u}}]\n"
                         "clusters: [{name: c, cluster: {server: 'https://a', "
                         "certificate-authority-data: UEVN}}]\n"
                         "users: [{name: u, user: {",
                         of_user,
                         "exec: {apiVersion: client.authentication.k8s.io/v1, ",
                         fields, "}}}]"))}));
    return RunCredentialPlugin(config);
  }

  ScratchDirectory scratch_;
};

TEST_F(CredentialPluginTest,
       GetsItsArgumentsAsTheyAreWrittenAndIsToldOfTheCluster) {
  const absl::StatusOr<ApiConfig> config = Run(
      absl::StrCat(
          R"(printf '%s|' "$@" "$WHO" >"$0.args"; echo "$KUBERNETES_EXEC_INFO" >"$0.info"; )",
          kPrintToken),
      R"(command: ./login, args: ['a "b"', '$(c); d', '', 010], env: [{name: WHO, value: 'x:y'}], provideClusterInfo: true, interactiveMode: Never)");
  ASSERT_OK(config);
  EXPECT_EQ(config->token.data, "secret");
  EXPECT_EQ(ReadValue(scratch_.Path("login.args")),
            R"(a "b"|$(c); d||010|x:y|)");
  const Json info = ParseJson(ReadValue(scratch_.Path("login.info"))).value();
  EXPECT_EQ(JsonAt(info, "spec.interactive"), false);
  EXPECT_EQ(TextAt(info, "spec.cluster.server"), "https://a");
  EXPECT_EQ(TextAt(info, "spec.cluster.certificate-authority-data"), "UEVN");
}

TEST_F(CredentialPluginTest, IsFoundInThePathAndIsNotRunBesideAToken) {
  EXPECT_OK(
      Run(kPrintToken, "command: sh, args: [" + scratch_.Path("login") + "]"));
  EXPECT_EQ(Run("exit 1", "command: ./login", "token: mine, ")->token.data,
            "mine");
}

TEST_F(CredentialPluginTest, AFailureNamesThePluginAndTheCause) {
  auto fails = [](const std::string& message) {
    return FailsWith(absl::StatusCode::kFailedPrecondition, message);
  };
  EXPECT_THAT(
      Run("", "command: absent-login, installHint: Install it."),
      fails("\"absent-login\": No such file or directory. Install it."));
  EXPECT_THAT(Run(absl::StrCat(kPrintToken, "; exit 3")),
              fails("the status 3"));
  EXPECT_THAT(Run("echo secret"), fails("printed no ExecCredential"));
  EXPECT_THAT(Run(absl::StrCat(kPrintToken, " | sed s/token/clientKeyData/")),
              fails("neither a token nor"));
  EXPECT_THAT(Run(kPrintToken, "command: ./login, interactiveMode: Always"),
              fails("needs a terminal"));
  EXPECT_THAT(Run("exec yes").status().message(),
              ::testing::HasSubstr("its output"));
  EXPECT_THAT(LoadApiConfig(scratch_.Path("config")),
              IsInvalid("only the command line runs"));
}

}  // namespace

}  // namespace drawbridge
