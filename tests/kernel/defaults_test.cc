// What a policy lends when it says no more than it must.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "privileged-helper/host/session.h"
#include "privileged-helper/node/network/device_source.h"
#include "proto/host_helper.pb.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// As an administrator wrote it for the first release.
constexpr char kReleasedPolicy[] = R"(rules:
- {users: [61001], devices: [{name: 'lab*'}], trusted: true}
- {users: [61001], devices: [{name: other0}], children: {types: [macvlan, ipvlan]}})";
constexpr char kNeedsAddressed[] =
    "rules[0] lends lab0 only with `addressed: true` (it has an address)";
constexpr char kNeedsTrusted[] =
    "rules[1] lends macvlan children only with `trusted: true`";

class DefaultsTest : public HostHelperTest {
 protected:
  static v1::LendRequest Child(const std::string& type) {
    v1::LeaseKey key = MakeLeaseKey("node", "host-link/other0");
    key.mutable_child()->set_type(type);
    key.mutable_child()->set_number(1);
    return MakeLendRequest(key, "child");
  }

  // Alice cannot reach the checkout by its path.
  std::string AsAlice(const std::string& command) const {
    return Shell(absl::StrCat(
        "exec 9<out/bin/drawbridge; setpriv --reuid=61001 /proc/self/fd/9 ",
        command, " --host-socket ", socket_, " || true"));
  }
};

TEST_F(DefaultsTest, ALinkWithAnAddressStaysOnAHostWithNoDefaultRoute) {
  Shell(
      "ip address add 198.18.0.1/24 dev lab0; ip address add 2001:db8::1/64 "
      "dev lab1");
  Reload(kReleasedPolicy, "rules: 2");
  ASSERT_TRUE(Eventually([&] {
    return In(alice_).Offered() == std::vector<std::string>{"lab2"};
  }));
  EXPECT_THAT(In(alice_).Reserve("lab0"), FailsWith(kDenied, kNeedsAddressed));
  EXPECT_THAT(In(alice_).Lend("lab1"), FailsWith(kDenied, "`addressed: true`"));
  EXPECT_OK(In(alice_).Lend("lab2"));
  Reload(kPolicy, "rules: 1");
  EXPECT_OK(In(alice_).Lend("lab0", "net2"));
}

TEST_F(DefaultsTest, AnAddressThatComesAfterTheReservationCounts) {
  Reload(kReleasedPolicy, "rules: 2");
  ASSERT_OK(In(alice_).Reserve("lab0"));
  Shell("ip address add 198.18.0.1/24 dev lab0");
  EXPECT_THAT(In(alice_).Lend("lab0"), FailsWith(kDenied, kNeedsAddressed));
}

TEST_F(DefaultsTest, MacvlanAndIpvlanChildrenNeedTrust) {
  Reload(kReleasedPolicy, "rules: 2");
  EXPECT_THAT(In(alice_).Lend(Child("macvlan")),
              FailsWith(kDenied, kNeedsTrusted));
  EXPECT_THAT(In(alice_).Reserve(Child("ipvlan").key()),
              FailsWith(kDenied, "`trusted: true`"));
}

TEST_F(DefaultsTest, EachPlaceSaysWhichRuleLendsLessAndWhatToAdd) {
  Shell("ip address add 198.18.0.1/24 dev lab0");
  scratch_.Write("policy.yaml", kReleasedPolicy);
  Start();
  const auto says_both =
      AllOf(HasSubstr(kNeedsAddressed), HasSubstr(kNeedsTrusted),
            Not(HasSubstr("lends lab1")));
  EXPECT_THAT(Log(), says_both);
  EXPECT_THAT(Shell("out/bin/drawbridge-host-helper --check-config " +
                    scratch_.Path("policy.yaml")),
              says_both);
  EXPECT_THAT(AsAlice("devices"), says_both);
  EXPECT_THAT(AsAlice("doctor"), says_both);
  scratch_.Write("policy.yaml", kPolicy);
  EXPECT_THAT(Shell("out/bin/drawbridge-host-helper --check-config " +
                    scratch_.Path("policy.yaml")),
              Not(HasSubstr("Note")));
}

TEST_F(DefaultsTest, WhatIsLentStaysLentWhenThePolicyLendsLess) {
  Shell("ip address add 198.18.0.1/24 dev lab0");
  const std::string before = HostState();
  Reload(R"(rules:
- {users: [61001], devices: [{name: lab0}], trusted: true, addressed: true}
- {users: [61001], devices: [{name: other0}], trusted: true, children: {types: [macvlan]}})",
         "rules: 2");
  ASSERT_OK(In(alice_).Lend("lab0"));
  ASSERT_OK(In(alice_).Lend(Child("macvlan")));
  scratch_.Write("policy.yaml", kReleasedPolicy);
  Start();
  EXPECT_OK(In(alice_).Lend("lab0"));
  EXPECT_THAT(In(alice_).Offered(), ElementsAre("lab0", "lab1", "lab2"));
  EXPECT_THAT(alice_.Run("ip link"),
              AllOf(HasSubstr("net1"), HasSubstr("child")));
  EXPECT_OK(In(alice_).GiveBack("lab0"));
  EXPECT_OK(In(alice_).GiveBack(Child("macvlan").key()));
  ExpectHostState(before);
  EXPECT_THAT(In(alice_).Lend("lab0"), FailsWith(kDenied, kNeedsAddressed));
}

}  // namespace

}  // namespace drawbridge
