// The real host helper, on the real kernel, with several users.

#include <unistd.h>

#include <csignal>
#include <future>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "grpcpp/grpcpp.h"
#include "gtest/gtest.h"
#include "privileged-helper/host/session.h"
#include "proto/host_helper.grpc.pb.h"
#include "proto/host_helper.pb.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

TEST_F(HostHelperTest, ALinkComesBackAsItWasWhateverItsBorrowerDid) {
  Shell(R"(
    ip link set lab0 mtu 1450 address 02:00:00:00:00:aa alias fabric txqueuelen 77
    ip address add 198.18.0.1/24 dev lab0 broadcast +
    ip address add 198.18.0.3/24 dev lab0 label lab0:1
    ip address add 198.18.7.1/24 dev lab0 valid_lft 9000 preferred_lft 8000
    ip address add 2001:db8::1/64 dev lab0 nodad
    ip address add 2001:db8:1::1/64 dev lab0
    ip address add 198.18.1.1/24 dev lab1
    ip route add 198.19.0.0/24 via 198.18.0.2 table 100 metric 5 mtu 1300 src 198.18.0.3
    ip route add 198.19.1.0/24 via 198.19.9.9 dev lab0 onlink
    ip route add 198.19.2.0/24 nexthop via 198.18.0.2 weight 2 nexthop via 198.18.0.4
    ip address add 198.18.8.1/24 dev lab0 noprefixroute
    ip route add 198.18.8.0/24 dev lab0 proto kernel scope link src 198.18.8.1 metric 100
    ip route add 198.19.8.0/24 via 198.18.8.2
    ip route add 198.19.3.0/24 via 198.18.1.2 src 198.18.0.1
    ip route add 2001:db8:2::/64 via 2001:db8::2 table 100
    ip rule add iif lab0 table 100 priority 10
    ip neighbour add 198.18.0.9 lladdr 02:00:00:00:00:09 dev lab0
    echo 2 >/proc/sys/net/ipv4/conf/lab0/arp_announce)");
  const absl::Cleanup remove_rule = [] { Shell("ip rule delete priority 10"); };
  const std::string before = HostState();

  ASSERT_OK(In(alice_).Lend("lab0"));
  EXPECT_THAT(Shell("ip -brief link"), Not(ContainsRegex("(^|\n)lab0")));
  alice_.Run(
      "ip link set net1 name lab1 mtu 9000 address 02:00:00:00:00:bb alias "
      "mine promisc on arp off txqueuelen 1; ip address add 198.18.9.9/8 dev "
      "lab1");
  ASSERT_OK(In(alice_).GiveBack("lab0"));

  ExpectHostState(before);
  EXPECT_THAT(Log(), ContainsRegex("lent lab0 \\(uid 61001"));
  EXPECT_THAT(Log(), ContainsRegex("returned lab0 \\(uid 61001"));
  EXPECT_THAT(Log(), Not(HasSubstr("could be restored")));
}

TEST_F(HostHelperTest, ALinkThatWasDownComesBackDown) {
  Shell("ip link set lab0 down; ip address add 198.18.0.1/24 dev lab0");
  const std::string before = HostState();
  ASSERT_OK(In(alice_).Lend("lab0"));
  alice_.Run("ip link set net1 up");
  ASSERT_OK(In(alice_).GiveBack("lab0"));
  ExpectHostState(before);
}

TEST_F(HostHelperTest, EveryCallCanBeRepeatedAlsoAcrossAKill) {
  const std::string before = HostState();
  for (int i = 0; i < 2; ++i) ASSERT_OK(In(alice_).Reserve("lab0"));
  Start();
  EXPECT_FALSE(In(bob_).Reserve("lab0").ok());
  for (int i = 0; i < 2; ++i) ASSERT_OK(In(alice_).Lend("lab0"));
  Start();
  EXPECT_THAT(In(alice_).Offered(), ElementsAre("lab0", "lab1", "lab2"));
  for (int i = 0; i < 2; ++i)
    ASSERT_OK(In(alice_).GiveBack("lab0", /*end_lease=*/false));
  EXPECT_EQ(In(alice_).Leases()->leases(0).state(), v1::Lease::RESERVED);
  ExpectHostState(before);
}

TEST_F(HostHelperTest, RefusesAUserOutsideThePolicy) {
  const Tenant stranger(61003);
  EXPECT_THAT(In(stranger).Lend("lab0"),
              FailsWith(absl::StatusCode::kUnavailable, ""));
  EXPECT_THAT(
      Log(),
      HasSubstr("refused uid 61003 a connection: not named in the policy"));
  EXPECT_THAT(Root().Reserve("lab0"), FailsWith(kDenied, "does not lend"));
}

TEST_F(HostHelperTest, RefusesADeviceOutsideThePolicy) {
  EXPECT_THAT(In(alice_).Lend("other0"), FailsWith(kDenied, "does not lend"));
  EXPECT_EQ(In(alice_).Reserve("other0"), In(alice_).Reserve("absent\n"));
  EXPECT_THAT(Log(),
              HasSubstr("refused uid 61001 to borrow \"host-link/other0\""));
  EXPECT_THAT(Log(), HasSubstr("absent\\x0a"));
}

TEST_F(HostHelperTest, NeverLendsTheUplinkAndNoticesWhenItChanges) {
  Shell(
      "ip route add default dev lab0; ip route add default dev lab1 metric 50");
  ASSERT_TRUE(Eventually([&] {
    return In(alice_).Offered() == std::vector<std::string>{"lab1", "lab2"};
  }));
  EXPECT_THAT(In(alice_).Lend("lab0"),
              FailsWith(absl::StatusCode::kFailedPrecondition, "uplink"));
  Shell("ip route delete default dev lab0");
  EXPECT_TRUE(Eventually([&] {
    return In(alice_).Offered() == std::vector<std::string>{"lab0", "lab2"};
  }));
}

TEST_F(HostHelperTest, KnowsAnUplinkThatHasNoPlainDefaultRoute) {
  Shell(
      "ip route add 0.0.0.0/1 dev lab0; ip route add default dev lab1 table "
      "100; ip route add default dev lab2 table 101");
  EXPECT_TRUE(Eventually([&] {
    return In(alice_).Offered() == std::vector<std::string>{"lab1", "lab2"};
  }));
  Shell("ip rule add table 100 priority 40000");
  EXPECT_TRUE(Eventually([&] {
    return In(alice_).Offered() == std::vector<std::string>{"lab2"};
  }));
  Shell("ip rule delete priority 40000");
}

TEST_F(HostHelperTest, KeepsLinksThatShareARoute) {
  Shell("ip route add 198.19.0.0/24 nexthop dev lab0 nexthop dev lab1");
  ASSERT_TRUE(Eventually([&] {
    return In(alice_).Offered() == std::vector<std::string>{"lab2"};
  }));
  EXPECT_THAT(In(alice_).Lend("lab0"),
              FailsWith(absl::StatusCode::kFailedPrecondition,
                        "shares with another link"));
}

TEST_F(HostHelperTest, LeasesOfAnEarlierBootAreDropped) {
  ASSERT_OK(In(alice_).Reserve("lab0"));
  Shell(absl::StrCat("sed -i s/", ReadValue("/proc/sys/kernel/random/boot_id"),
                     "/earlier/ ", scratch_.Path("state/leases/*")));
  Start();
  EXPECT_OK(In(bob_).Reserve("lab0"));
}

TEST_F(HostHelperTest, FinishesALendOrAReturnThatAKillCutShort) {
  Shell("ip address add 198.18.0.1/24 dev lab0");
  const std::string before = HostState();
  auto kill_at = [&](const std::string& edit) {
    helper_.reset();
    Shell(absl::StrCat("sed -i -E '", edit, "' ",
                       scratch_.Path("state/leases/*")));
  };
  ASSERT_OK(In(alice_).Lend("lab0"));
  kill_at(R"(s/"LENT"/"LENDING"/; s/,"lentIndex":[0-9]+//)");
  Start();
  const v1::Lease lease = Root().Leases()->leases(0);
  EXPECT_EQ(lease.state(), v1::Lease::LENT);

  kill_at(R"(s/"LENT"/"RETURNING"/)");
  alice_.Run(absl::StrCat("ip link set net1 name dbr", lease.id(), " netns ",
                          getpid()));
  Start();
  ExpectHostState(before);
}

TEST_F(HostHelperTest, ASecondUserCanNeitherSeeNorTakeNorRelease) {
  ASSERT_OK(In(alice_).Reserve("lab0"));
  ASSERT_OK(In(alice_).Lend("lab1"));
  EXPECT_THAT(In(bob_).Offered(), ElementsAre("lab2"));
  EXPECT_THAT(In(bob_).Leases()->leases(), IsEmpty());
  for (const char* link : {"lab0", "lab1"}) {
    EXPECT_THAT(In(bob_).Reserve(link),
                FailsWith(absl::StatusCode::kResourceExhausted,
                          "another user has the device"));
    EXPECT_THAT(In(bob_).Lend(link),
                FailsWith(absl::StatusCode::kResourceExhausted,
                          "another user has the device"));
    EXPECT_EQ(In(bob_).GiveBack(link), In(bob_).GiveBack("lab2"));
  }
  EXPECT_THAT(In(bob_).Revoke(In(alice_).Leases()->leases(0).id()),
              FailsWith(absl::StatusCode::kNotFound, "there is no lease"));
  EXPECT_THAT(
      In(alice_).Reserve("lab0", "second-node"),
      FailsWith(absl::StatusCode::kResourceExhausted, "your node node"));
  EXPECT_EQ(Root().Leases()->leases_size(), 2);

  ASSERT_OK(In(alice_).GiveBack("lab1"));
  EXPECT_OK(In(bob_).Lend("lab1"));
}

TEST_F(HostHelperTest, OfTwoUsersWhoRaceOneWins) {
  for (int round = 0; round < 10; ++round) {
    auto first =
        std::async(std::launch::async, [&] { return In(alice_).Lend("lab0"); });
    const bool bob_won = In(bob_).Lend("lab0").ok();
    ASSERT_NE(first.get().ok(), bob_won);
    ASSERT_OK(In(bob_won ? bob_ : alice_).GiveBack("lab0"));
  }
}

TEST_F(HostHelperTest, LendsOnlyIntoANamespaceOfTheCallersOwn) {
  const Client on_the_host(alice_.uid(), 0, socket_);
  EXPECT_OK(on_the_host.Reserve("lab0"));
  EXPECT_THAT(on_the_host.Lend("lab0"),
              FailsWith(kDenied, "host's own network namespace"));
  EXPECT_THAT(on_the_host.GiveBack("lab0"),
              FailsWith(kDenied, "host's own network namespace"));
  EXPECT_THAT(Client(alice_.uid(), bob_.pid(), socket_).Lend("lab0"),
              FailsWith(kDenied, "do not own"));

  const Process roots({"unshare", "--net", "sleep", "infinity"}, "/dev/null");
  ASSERT_TRUE(Eventually([&] {
    return ReadValue(absl::StrCat("/proc/", roots.pid(), "/comm")) == "sleep";
  }));
  EXPECT_THAT(Client(alice_.uid(), roots.pid(), socket_).Lend("lab0"),
              FailsWith(kDenied, "do not own"));

  ASSERT_OK(In(alice_).Lend("lab0"));
  const Tenant elsewhere(alice_.uid());
  EXPECT_THAT(In(elsewhere).GiveBack("lab0"),
              FailsWith(absl::StatusCode::kFailedPrecondition,
                        "another network namespace"));
}

TEST_F(HostHelperTest, RefusesABadOrTakenNameBeforeTouchingTheLink) {
  const std::string before = HostState();
  EXPECT_THAT(In(alice_).Lend("lab0", "net%d"), IsInvalid("not a link name"));
  EXPECT_THAT(In(alice_).Lend("lab0", "lo"),
              FailsWith(absl::StatusCode::kAlreadyExists, "named lo"));
  EXPECT_THAT(In(alice_).Reserve(std::string(5000, 'x')),
              FailsWith(absl::StatusCode::kResourceExhausted, "4096"));
  EXPECT_EQ(HostState(), before);
}

TEST_F(HostHelperTest, KeepsToTheQuota) {
  ASSERT_OK(In(alice_).Reserve("lab0"));
  ASSERT_OK(In(alice_).Lend("lab1"));
  EXPECT_THAT(In(alice_).Reserve("lab2"), FailsWith(kDenied, "at most 2"));
  EXPECT_THAT(In(alice_).Offered(), ElementsAre("lab0", "lab1"));
}

TEST_F(HostHelperTest, OnlyAnUnusedReservationExpires) {
  Reload(absl::StrCat(kPolicy, "reservationSeconds: 1"), "in force");
  ASSERT_OK(In(alice_).Lend("lab0"));
  ASSERT_OK(In(alice_).Reserve("lab1"));
  EXPECT_TRUE(Eventually([&] {
    return In(bob_).Offered() == std::vector<std::string>{"lab1", "lab2"};
  }));
}

TEST_F(HostHelperTest, ADeletedAccountDoesNotKeepItFromStarting) {
  scratch_.Write("policy.yaml",
                 "rules: [{users: [no-such-user, 61001], devices: [{name: "
                 "lab0}], trusted: true}]");
  Start();
  EXPECT_OK(In(alice_).Lend("lab0"));
  EXPECT_FALSE(In(bob_).Leases().ok());
  EXPECT_THAT(Log(), HasSubstr("does not know \"no-such-user\""));
}

TEST_F(HostHelperTest, ABadPolicyKeepsTheOldAndANewOneRevokesNothing) {
  Reload("rules: [{user: [61001]}]", "keeping the old policy");
  ASSERT_OK(In(alice_).Lend("lab0"));
  Reload("rules: []", "in force");
  ASSERT_TRUE(Eventually(
      [&] { return absl::IsUnavailable(In(bob_).Leases().status()); }));
  EXPECT_THAT(In(alice_).Reserve("lab1"), FailsWith(kDenied, "does not lend"));
  EXPECT_THAT(alice_.Run("ip -brief link"), HasSubstr("net1"));
  EXPECT_OK(In(alice_).GiveBack("lab0"));
}

TEST_F(HostHelperTest, ALinkThatWasMovedOnStaysCharged) {
  ASSERT_OK(In(alice_).Lend("lab0"));
  const Tenant hideout(alice_.uid());
  alice_.Run(absl::StrCat("ip link set net1 netns ", hideout.pid()));
  EXPECT_THAT(In(alice_).GiveBack("lab0"),
              FailsWith(absl::StatusCode::kDataLoss, "stays charged"));
  const v1::Lease lease = Root().Leases()->leases(0);
  EXPECT_EQ(lease.state(), v1::Lease::LOST);
  EXPECT_THAT(Root().Revoke(lease.id()),
              FailsWith(absl::StatusCode::kFailedPrecondition, "out of reach"));
}

TEST_F(HostHelperTest, RootListsAndRevokesFromTheCommandLine) {
  const std::string before = HostState();
  ASSERT_OK(In(alice_).Lend("lab0"));
  ASSERT_OK(In(bob_).Reserve("lab1"));
  EXPECT_THAT(
      Cli(""),
      ContainsRegex(
          "61001 +node +lab0 +lab0 +lent .*61002 +node +lab1 +lab1 +reserved"));
  const v1::LeaseList list = Root().Leases().value();
  for (const v1::Lease& lease : list.leases())
    EXPECT_THAT(Cli("revoke " + lease.id()), HasSubstr("Revoked"));
  EXPECT_EQ(Cli(""), "No leases.\n");
  EXPECT_THAT(Root().Revoke("00000000"),
              FailsWith(absl::StatusCode::kNotFound, "no lease"));
  ExpectHostState(before);
}

}  // namespace

}  // namespace drawbridge
