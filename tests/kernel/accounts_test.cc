// The real host helper, with an account directory that is slow or down.

#include <string>

#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kByGroup[] = R"(rules:
- {groups: [hpc], devices: [{name: lab0}], trusted: true}
- {users: [61003], devices: [{name: lab1}], trusted: true})";

class AccountsTest : public HostHelperTest {
 protected:
  void StartWith(const std::string& policy, const std::string& mood) {
    scratch_.Write("policy.yaml", policy);
    SetDirectory(mood);
    Start({"env", "LD_PRELOAD=out/tests/kernel/libslow_directory.so",
           "DIRECTORY=" + scratch_.Path("directory")});
  }

  void SetDirectory(const std::string& mood) const {
    scratch_.Write("directory", mood);
  }

  static void ExpectServed(const Client& client, const std::string& link) {
    EXPECT_THAT(client.Offered(), ElementsAre(link));
    EXPECT_OK(client.Lend(link));
    EXPECT_OK(client.GiveBack(link));
  }

  const Tenant numbered_{61003};
};

TEST_F(AccountsTest, MembershipComesFromTheDirectoryAndFollowsIt) {
  StartWith(kByGroup, "alice");
  ExpectServed(In(alice_), "lab0");
  EXPECT_FALSE(In(bob_).Leases().ok());
  SetDirectory("bob");
  EXPECT_TRUE(Eventually([&] { return In(bob_).Reserve("lab0").ok(); }));
  EXPECT_TRUE(Eventually([&] {
    return In(alice_).Offered().empty() && !In(alice_).Leases().ok();
  }));
}

TEST_F(AccountsTest, WhileItHangsRootAndKnownUsersAreServed) {
  StartWith(kByGroup, "alice");
  ExpectServed(In(alice_), "lab0");
  SetDirectory("hang");
  for (uid_t uid = 200000; uid < 203000; ++uid) ConnectAs(uid, 0, socket_);
  ASSERT_OK(Root().Leases());
  Reload(kByGroup, "in force");
  ExpectServed(In(alice_), "lab0");
  ExpectServed(In(numbered_), "lab1");
  EXPECT_LT(ThreadsOf(PidOf("drawbridge-settings")), 140U);
  EXPECT_LT(ThreadsOf(helper_->pid()), 30U);
}

TEST_F(AccountsTest, WhileItFailsItsLastAnswersHold) {
  StartWith(kByGroup, "alice");
  ExpectServed(In(alice_), "lab0");
  for (const char* mood : {"fail", "half"}) {
    SetDirectory(mood);
    // Makes it ask everything again.
    Reload(kByGroup, "in force");
    ExpectServed(In(alice_), "lab0");
    EXPECT_FALSE(In(bob_).Leases().ok());
  }
  EXPECT_THAT(Log(), HasSubstr("keeping its last id"));
}

TEST_F(AccountsTest, ItStartsWithoutTheDirectoryAndCatchesUp) {
  for (const char* mood : {"hang", "fail"}) {
    StartWith(
        "rules: [{users: [alice, 61003], devices: [{name: lab1}], trusted: "
        "true}]",
        mood);
    ASSERT_OK(Root().Leases());
    ExpectServed(In(numbered_), "lab1");
    SetDirectory("");
    EXPECT_TRUE(Eventually([&] { return In(alice_).Leases().ok(); }));
  }
}

TEST_F(AccountsTest, AFloodFromSubordinateUidsLeavesANewUserServed) {
  StartWith(kByGroup, "bob");
  for (uid_t uid = 200000; uid < 206000; ++uid) ConnectAs(uid, 0, socket_);
  ExpectServed(In(bob_), "lab0");
}

}  // namespace

}  // namespace drawbridge
