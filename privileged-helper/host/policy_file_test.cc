#include "privileged-helper/host/policy_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "base/unique_fd.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace drawbridge {
namespace {

constexpr auto kDenied = absl::StatusCode::kPermissionDenied;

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

TEST(PolicyFile, ALaterVersionIsNamedBesideItsNewFields) {
  EXPECT_THAT(ParsePolicyFile("version: 2\nlater: 1", "f"),
              IsInvalid("f:1: version: this release reads version 1"));
}

TEST(PolicyFile, RefusesAFileThatAnyoneCanWrite) {
  ScratchDirectory scratch;
  const std::string path = scratch.Write("policy.yaml", "");
  EXPECT_OK(LoadPolicyFile(path));
  ASSERT_EQ(chmod(path.c_str(), 0666), 0);
  EXPECT_THAT(LoadPolicyFile(path),
              FailsWith(kDenied, "writable by nobody else"));
}

TEST(PolicyFile, JudgesTheFileThatItHasReadAndNotWhatIsThereAfterwards) {
  ScratchDirectory scratch;
  const std::string path = scratch.Path("policy.yaml");
  ASSERT_EQ(mkfifo(path.c_str(), 0), 0);
  ASSERT_EQ(chmod(path.c_str(), 0666), 0);
  const std::jthread writer([&] {
    const UniqueFd pipe = OpenFile(path, O_WRONLY).value();
    std::filesystem::rename(scratch.Write("proper", ""), path);
  });
  EXPECT_THAT(LoadPolicyFile(path),
              FailsWith(kDenied, "writable by nobody else"));
}

}  // namespace

}  // namespace drawbridge
