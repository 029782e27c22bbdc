#include "unprivileged-agent/kube/api_config.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace drawbridge {
namespace {

std::string Kubeconfig(const std::string& cluster, const std::string& user) {
  return absl::StrCat(
      "current-context: b\r\ncontexts: [{name: a}, {name: b, context: "
      "{cluster: c, user: u}}]\r\n",
      "clusters: [{name: c, cluster: {", cluster,
      "}}]\r\nusers: [{name: u, user: {", user, "}}]\r\n");
}

TEST(ParseKubeconfig, ReadsTheCurrentContext) {
  const ScratchDirectory scratch;
  const std::string certificate = scratch.Write("me.crt", "");
  const absl::StatusOr<ApiConfig> config = ParseKubeconfig(
      {{Kubeconfig(
            "server: 'https://[::1]:6443/', certificate-authority-data: UEVN",
            "token: secret, client-certificate: me.crt, client-key: "
            "/dev/null"),
        scratch.Path("config")}});
  ASSERT_OK(config);
  EXPECT_EQ(config->server, "https://[::1]:6443");
  EXPECT_EQ(config->authority.Read().value(), "PEM");
  EXPECT_EQ(config->token.Read().value(), "secret");
  EXPECT_EQ(config->client_certificate.file, certificate);
  EXPECT_EQ(config->client_key.file, "/dev/null");
}

TEST(LoadKubeconfig, TakesEachThingFromTheFirstFileThatHasIt) {
  const ScratchDirectory scratch;
  const std::string token = scratch.Write("mine/token", "");
  const std::string empty = scratch.Write("empty", "");
  const std::string mine = scratch.Write(
      "mine/config",
      "current-context: b\nusers: [{name: u, user: {tokenFile: token}}]");
  const std::string site = scratch.Write(
      "site", Kubeconfig("server: 'https://site'", "token: theirs"));
  const std::string other = scratch.Write("other", "\ncurrent-context: x");

  absl::StatusOr<ApiConfig> config = LoadKubeconfig({empty, mine, site, other});
  ASSERT_OK(config);
  EXPECT_EQ(config->server, "https://site");
  EXPECT_EQ(config->token.file, token);
  config = LoadKubeconfig({site, mine});
  ASSERT_OK(config);
  EXPECT_EQ(config->token.Read().value(), "theirs");

  EXPECT_THAT(LoadKubeconfig({empty, other, site}),
              IsInvalid("other:2: there is no context named \"x\""));
  EXPECT_THAT(LoadKubeconfig({site, scratch.Write("torn", "users: [")}),
              IsInvalid("torn:1"));
}

TEST(ParseKubeconfig, RefusesWhatItCannotDoSafely) {
  for (const auto& [text, message] :
       std::vector<std::pair<std::string, std::string>>{
           {Kubeconfig("server: 'http://a'", ""),
            "config:3: the cluster's server must be an https URL"},
           {Kubeconfig("server: 'https://a', insecure-skip-tls-verify: true",
                       ""),
            "always verified"},
           {Kubeconfig("server: 'https://a', certificate-authority-data: '*'",
                       ""),
            "not base64"},
           {Kubeconfig("server: 'https://a'", "exec: {command: x}"),
            "config:4: exec.apiVersion: expected"},
           {Kubeconfig("server: 'https://a'",
                       "exec: {apiVersion: client.authentication.k8s.io/v1, "
                       "command: x, args: {a: b}}"),
            "config:4: exec.args: expected a list"},
           {Kubeconfig("server: 'https://a'", "auth-provider: {name: oidc}"),
            "config:4: \"auth-provider\" is not supported"},
           {Kubeconfig("server: 'https://a', certificate-authority-data: [a]",
                       ""),
            "config:3: certificate-authority-data: expected text"},
           {Kubeconfig("server: 'https://a', certificate-authority: absent",
                       ""),
            "config:3: certificate-authority: absent: No such file"},
           {Kubeconfig("server: 'https://a'", "tokenFile: absent"),
            "config:4: tokenFile: absent: No such file"},
           {"current-context: x\ncontexts: 7", "no context named \"x\""},
           {"[1]", "current-context is not set"}}) {
    EXPECT_THAT(ParseKubeconfig({{text, "config"}}), IsInvalid(message))
        << text;
  }
}

}  // namespace

}  // namespace drawbridge
