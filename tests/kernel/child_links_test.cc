// Children of the host's links, through the real host helper.

#include <string>

#include "absl/status/status.h"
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

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

class ChildLinksTest : public HostHelperTest {
 protected:
  void SetUp() override {
    HostHelperTest::SetUp();
    Reload(R"(rules:
- {users: [61001, 61002], devices: [{name: lab0}], maxDevices: 2, trusted: true, children: {types: [macvlan, vlan], vlanIds: [100-101]}}
- {users: [61002], devices: [{name: lab0}], trusted: true})",
           "rules: 2");
  }

  static v1::LendRequest Child(int number, const std::string& type = "macvlan",
                               const std::string& parent = "lab0") {
    v1::LeaseKey key = MakeLeaseKey("node", "host-link/" + parent);
    key.mutable_child()->set_type(type);
    key.mutable_child()->set_number(number);
    return MakeLendRequest(key, absl::StrCat("net", number));
  }
};

TEST_F(ChildLinksTest, TwoUsersShareALinkThatStaysAsItWas) {
  const std::string before = HostState();
  ASSERT_OK(In(alice_).Lend(Child(1)));
  ASSERT_OK(In(bob_).Lend(Child(1)));
  Start();
  EXPECT_OK(In(alice_).Lend(Child(1)));
  EXPECT_THAT(alice_.Run("ip -details link show net1"),
              HasSubstr("macvlan mode bridge"));
  EXPECT_THAT(Cli(""), HasSubstr("macvlan child 1"));
  EXPECT_OK(In(alice_).GiveBack(Child(1).key()));
  EXPECT_THAT(alice_.Run("ip link"), Not(HasSubstr("net1")));
  EXPECT_THAT(In(alice_).GiveBack(Child(1).key()),
              FailsWith(absl::StatusCode::kNotFound, "no lease"));
  EXPECT_THAT(bob_.Run("ip link"), HasSubstr("net1"));
  ExpectHostState(before);
}

TEST_F(ChildLinksTest, ThePolicyLimitsTypesVlansParentsAndNumber) {
  v1::LendRequest vlan = Child(1, "vlan");
  vlan.mutable_key()->mutable_child()->set_vlan_id(102);
  for (const v1::LendRequest& request : {Child(1, "ipvlan"), Child(1, "veth"),
                                         Child(1, "macvlan", "lab1"), vlan})
    EXPECT_THAT(In(alice_).Lend(request),
                FailsWith(kDenied, "does not lend you"));
  EXPECT_THAT(In(alice_).Lend("lab0"), FailsWith(kDenied, "does not lend you"));
  EXPECT_OK(In(alice_).Lend(Child(1)));
  EXPECT_OK(In(alice_).Lend(Child(2)));
  EXPECT_THAT(In(alice_).Lend(Child(3)), FailsWith(kDenied, "at most 2"));
  const Tenant second_pod(alice_.uid());
  EXPECT_THAT(In(second_pod).Lend(Child(1)), FailsWith(kDenied, "at most 2"));
}

TEST_F(ChildLinksTest, OnlyAVlanChildKeepsItsIdFromOthers) {
  v1::LendRequest macvlan = Child(1);
  macvlan.mutable_key()->mutable_child()->set_vlan_id(100);
  v1::LendRequest vlan = macvlan;
  vlan.mutable_key()->mutable_child()->set_type("vlan");
  ASSERT_OK(In(alice_).Lend(macvlan));
  EXPECT_OK(In(bob_).Reserve(vlan.key()));
}

TEST_F(ChildLinksTest, ALinkIsLentWholeOrAsChildrenAndNeverBoth) {
  ASSERT_OK(In(alice_).Lend(Child(1)));
  EXPECT_THAT(In(bob_).Lend("lab0"),
              FailsWith(absl::StatusCode::kResourceExhausted,
                        "children of it are lent"));
  EXPECT_THAT(In(bob_).Offered(), IsEmpty());
  ASSERT_OK(Root().Revoke(In(alice_).Leases()->leases(0).id()));
  EXPECT_THAT(alice_.Run("ip link"), Not(HasSubstr("net1")));
  ASSERT_OK(In(bob_).Lend("lab0"));
  EXPECT_THAT(In(alice_).Lend(Child(1)),
              FailsWith(absl::StatusCode::kResourceExhausted, "lent whole"));
}

TEST_F(ChildLinksTest, ALeaseEndsWithItsNamespaceAndIsChargedUntilThen) {
  {
    const Tenant pod(alice_.uid());
    ASSERT_OK(In(pod).Lend(Child(1)));
    ASSERT_OK(In(pod).Lend(Child(2)));
    pod.Run(absl::StrCat("ip link set net2 netns ", alice_.pid()));
    EXPECT_THAT(In(pod).GiveBack(Child(2).key()),
                FailsWith(absl::StatusCode::kDataLoss, "stays charged"));
    EXPECT_THAT(In(alice_).Leases()->leases(), SizeIs(2));
  }
  EXPECT_TRUE(
      Eventually([&] { return In(alice_).Leases()->leases().empty(); }));
}

}  // namespace
}  // namespace drawbridge
