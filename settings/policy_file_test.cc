#include "settings/policy_file.h"

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/child_calls.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {
namespace {

TEST(PolicyFile, ReportsEveryFaultWithItsLine) {
  const absl::StatusOr<PolicyFile> policy = ParsePolicyFile(
      "rules:\n  - users: [root]\n  - devices: [{name: "
      "a}]\nreservationSeconds: 0\n",
      "policy.yaml");
  EXPECT_THAT(
      policy,
      IsInvalid("policy.yaml:2: rules[0].devices: name at least one device"));
  EXPECT_THAT(
      policy,
      IsInvalid(
          "policy.yaml:3: rules[1]: name at least one of users and groups"));
  EXPECT_THAT(policy, IsInvalid("policy.yaml:4: reservationSeconds"));
}

TEST(PolicyFile, AnUnknownNameIsReportedAndIsNoFaultOfTheFile) {
  const std::string text =
      "rules:\n- users: [no-such-user, 7]\n  groups: [no-such-group]\n"
      "  devices: [{name: a}]\n  trusted: true\n";
  const PolicyFile policy = ParsePolicyFile(text, "f").value();
  EXPECT_THAT(CheckAccounts(policy),
              IsInvalid("f:2: rules[0].users[0]: this machine does not know "
                        "\"no-such-user\""));
  EXPECT_THAT(CheckAccounts(policy), IsInvalid("f:3: rules[0].groups[0]"));
  const auto faulty = ParsePolicyFile(text + "reservationSeconds: 0\n", "f");
  EXPECT_THAT(faulty, IsInvalid("f:6: reservationSeconds"));
  EXPECT_THAT(faulty, IsInvalid("f:2: rules[0].users[0]"));
}

TEST(PolicyFile, ATunnelsPortIsOneThatAUserCouldOpen) {
  auto parse = [](const std::string& children) {
    return ParsePolicyFile(
        "rules: [{users: [1], devices: [{name: a}], children: " + children +
            "}]",
        "f");
  };
  EXPECT_OK(parse("{types: [vxlan]}"));
  EXPECT_OK(parse("{types: [vxlan], port: '1024'}"));
  for (const char* port : {"0", "1023", "65536"})
    EXPECT_THAT(
        parse(absl::StrCat("{types: [vxlan], port: ", port, "}")),
        IsInvalid("f:1: rules[0].children.port: must be from 1024 to 65535"));
  EXPECT_THAT(parse("{types: [macvlan], port: 4790}"),
              IsInvalid("only for the type vxlan"));
}

v1::PolicyFiles Files(const std::vector<std::string>& texts) {
  v1::PolicyFiles files;
  for (const std::string& text : texts) {
    v1::SettingsFile* file = files.add_files();
    file->set_path(absl::StrCat("/etc/", files.files_size(), ".yaml"));
    file->set_text(text);
  }
  return files;
}

TEST(PolicyFile, DropInsAddRulesAndTheLastSettingCounts) {
  const v1::HostPolicy policy =
      ParsePolicy(Files({"{maxLeaseSeconds: 5, reservationSeconds: 6, rules: "
                         "[{users: [1], devices: [{name: a}]}]}",
                         "# Nothing yet.",
                         "{maxLeaseSeconds: 7, rules: [{users: [1], devices: "
                         "[{name: b}], maxLeaseSeconds: 9, name: mine}]}"}),
                  /*check_accounts=*/true)
          .value();
  ASSERT_EQ(policy.rules_size(), 2);
  EXPECT_EQ(policy.reservation_seconds(), 6);
  EXPECT_EQ(policy.rules(0).name(), "rules[0]");
  EXPECT_EQ(policy.rules(0).max_lease_seconds(), 7);
  EXPECT_EQ(policy.rules(1).name(), "mine of 3.yaml");
  EXPECT_EQ(policy.rules(1).max_lease_seconds(), 9);
}

TEST(PolicyFile, TheFaultsOfEveryFileAreReported) {
  const auto policy = ParsePolicy(
      Files(
          {"maxLeaseSeconds: 0",
           "rules: [{users: [1], devices: [{name: a}], maxLeaseSeconds: 0}]"}),
      /*check_accounts=*/false);
  EXPECT_THAT(policy,
              IsInvalid("/etc/1.yaml:1: maxLeaseSeconds: must be at least 1"));
  EXPECT_THAT(
      policy,
      IsInvalid("/etc/2.yaml:1: rules[0].maxLeaseSeconds: must be at least 1"));
}

TEST(PolicyFile, ALaterVersionIsNamedBesideItsNewFields) {
  EXPECT_THAT(ParsePolicyFile("version: 2\nlater: 1", "f"),
              IsInvalid("f:1: version: this release reads version 1"));
}

}  // namespace

}  // namespace drawbridge
