// What a link has when it is home again.

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/command_line.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/host/session.h"
#include "privileged-helper/netlink/link_changes.h"
#include "privileged-helper/node/network/device_source.h"
#include "proto/host_helper.pb.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class RestoreTest : public HostHelperTest {
 protected:
  void SetUp() override {
    HostHelperTest::SetUp();
    Reload(
        "rules: [{users: [61001, 61002], devices: [{name: '*'}], trusted: "
        "true, addressed: true}]",
        "rules: 1");
  }

  // Lends lab0 once, to a borrower who runs `script` on net1.
  void ExpectRoundTrip(const std::string& script = "true") {
    const std::string before = HostState();
    ASSERT_OK(In(alice_).Lend("lab0"));
    EXPECT_NE(Shell("tools/lab.d/host-state"), before);
    alice_.Run(script);
    ASSERT_OK(In(alice_).GiveBack("lab0"));
    ExpectHostState(before);
    EXPECT_TRUE(Eventually([&] { return HasNoLease(); }));
    EXPECT_THAT(Log(), Not(HasSubstr("could be restored")));
  }
};

TEST_F(RestoreTest, AlternativeNamesComeBackAndABorrowersGo) {
  // Its own clash with the name that it gets, and with a link of the
  // borrower's.
  Shell(
      "ip address add 198.18.0.1/24 dev lab0; ip link property add dev lab0 "
      "altname net1 altname enp1s0f0 altname theirs");
  alice_.Run("ip link add theirs type bridge");
  // As udev does it; and the name of another link of the host.
  ExpectRoundTrip("ip link property add dev net1 altname lab0 altname lab1");
}

TEST_F(RestoreTest, ALinkThatArrivesByItselfWithManyAlternativeNames) {
  const std::string before = HostState();
  ASSERT_OK(In(alice_).Lend("lab0"));
  const std::string name = "dbr" + Root().Leases()->leases(0).id();
  helper_.reset();
  alice_.Run(absl::StrCat(
      R"(seq -f "link property add dev net1 altname %0120g" 400 | ip -batch -
      ip link property add dev net1 altname lab0; ip link set net1 netns 1 name )",
      name));
  Start();
  ExpectHostState(before);
}

TEST_F(RestoreTest, SettingsAndTablesThatAMoveWipes) {
  Shell(R"(cd /proc/sys/net
    echo 1200000 >ipv4/neigh/lab0/base_reachable_time_ms; echo 1250 >ipv6/neigh/lab0/retrans_time_ms
    echo 123456 >ipv4/neigh/lab0/unres_qlen_bytes
    ip token set ::77 dev lab0
    ip address add 198.18.0.1/24 dev lab0; ip address add 2001:db8::1/64 dev lab0
    ip neighbour add proxy 198.18.0.50 dev lab0; ip neighbour add proxy 2001:db8::50 dev lab0
    ip neighbour add 2001:db8::9 lladdr 02:00:00:00:00:09 dev lab0 router
    ip neighbour add 198.18.0.8 lladdr 02:00:00:00:00:08 dev lab0 nud noarp
    bridge fdb add 02:00:00:00:00:07 dev lab0 self; ip maddress add 01:80:c2:00:00:0e dev lab0)");
  ExpectRoundTrip("ethtool --features net1 tso off");
}

TEST_F(RestoreTest, NextHopsTheirGroupsAndRoutesThatNeedAnotherLink) {
  Shell(
      R"(ip address add 198.18.0.1/24 dev lab0; ip address add 2001:db8::1/64 dev lab0 nodad
    ip address add 198.18.1.1/24 dev lab1; ip address add 2001:db8:1::1/64 dev lab1 nodad
    ip nexthop add id 1 via 2001:db8::2 dev lab0; ip nexthop add id 2 via 2001:db8:1::2 dev lab1
    ip nexthop add id 3 group 1,3/2; ip nexthop add id 4 via 198.18.0.2 dev lab0
    ip route add 198.19.0.0/24 nhid 4; ip route add 2001:db8:5::/64 nhid 3
    ip route add 2001:db8:6::/64 via 2001:db8:1::2 src 2001:db8::1
    ip route add 2001:db8:7::/64 nexthop via 2001:db8::2 weight 3 nexthop via 2001:db8:1::2)");
  ExpectRoundTrip();
}

TEST_F(RestoreTest, PrefixRoutesThatWereChangedMovedOrDeleted) {
  Shell(
      R"(for n in 0 1 2; do ip address add 198.18.$n.1/24 dev lab0; ip address add 2001:db8:$n::1/64 dev lab0; done
    ip route change 198.18.0.0/24 dev lab0 proto kernel scope link src 198.18.0.1 mtu 1400 initcwnd 30
    ip route change 2001:db8::/64 dev lab0 proto kernel metric 256 mtu 1400
    ip route add 198.19.0.0/24 via 198.18.1.2
    for prefix in 198.18.1.0/24 2001:db8:1::/64; do ip route delete $prefix; ip route add $prefix dev lab0 table 7; done)");
  ExpectRoundTrip();
  EXPECT_THAT(Shell("ip route get 198.18.0.9"), HasSubstr("mtu 1400"));
}

TEST_F(RestoreTest, WhatTwoLentLinksShareComesBackWithTheSecondAndInSilence) {
  Shell(
      R"(for n in 0 1; do ip address add 198.18.$n.1/24 dev lab$n; ip address add 2001:db8:$n::1/64 dev lab$n nodad; done
    ip nexthop add id 1 via 2001:db8::2 dev lab0; ip nexthop add id 2 via 2001:db8:1::2 dev lab1
    ip nexthop add id 3 group 1,3/2,5; ip route add 2001:db8:5::/64 nhid 3
    ip route add 2001:db8:7::/64 nexthop via 2001:db8::2 weight 3 nexthop via 2001:db8:1::2 weight 5
    ip route add 198.19.0.0/24 via 198.18.0.2 src 198.18.1.1)");
  const std::string before = HostState();
  const std::vector<std::vector<std::string>> orders = {{"lab0", "lab1"},
                                                        {"lab1", "lab0"}};
  for (const std::vector<std::string>& loans : orders) {
    for (const std::vector<std::string>& returns : orders) {
      for (const std::string& link : loans)
        ASSERT_OK(In(alice_).Lend(link, link));
      for (const std::string& link : returns)
        ASSERT_OK(In(alice_).GiveBack(link));
      SCOPED_TRACE(
          absl::StrCat("first lent: ", loans[0], "; first back: ", returns[0]));
      ExpectHostState(before);
      ASSERT_FALSE(HasFailure());
    }
  }
  // Two pods that start together, in each order of return.
  for (int round = 0; round < 6; ++round) {
    {
      const std::jthread other(
          [&] { EXPECT_OK(In(alice_).Lend("lab0", "lab0")); });
      ASSERT_OK(In(alice_).Lend("lab1", "lab1"));
    }
    for (const std::string& link : orders[round % 2])
      ASSERT_OK(In(alice_).GiveBack(link));
    ExpectHostState(before);
    ASSERT_FALSE(HasFailure());
  }
  EXPECT_THAT(Log(), Not(HasSubstr("could be restored")));
}

TEST_F(RestoreTest, TheSourceOfTheDefaultRouteIsPartOfTheUplink) {
  Shell(
      R"(ip address add 198.18.0.1/32 dev lab0; ip address add 198.18.1.1/24 dev lab1
    ip route add default via 198.18.1.2 src 198.18.0.1 metric 1)");
  EXPECT_TRUE(Eventually(
      [&] { return std::ranges::count(In(alice_).Offered(), "lab0") == 0; }));
  EXPECT_THAT(In(alice_).Lend("lab0"),
              FailsWith(absl::StatusCode::kFailedPrecondition, "the uplink"));
  Shell("ip route replace default via 198.18.1.2 metric 1");
  EXPECT_TRUE(Eventually([&] { return In(alice_).Reserve("lab0").ok(); }));
}

TEST_F(RestoreTest, TheLinkBelowALentOneStays) {
  Shell("ip link add mac0 link lab0 up type macvlan");
  ASSERT_TRUE(Eventually([&] { return In(alice_).Lend("mac0").ok(); }));
  for (int round = 0; round < 2; ++round) {
    Start();
    EXPECT_THAT(In(bob_).Offered(), Not(Contains("lab0")));
    EXPECT_THAT(In(bob_).Lend("lab0"),
                FailsWith(absl::StatusCode::kFailedPrecondition,
                          "other links rest on it"));
  }
  ASSERT_OK(In(alice_).GiveBack("mac0"));
  Shell("ip link delete mac0");
  EXPECT_TRUE(Eventually([&] { return In(bob_).Lend("lab0").ok(); }));
}

TEST_F(RestoreTest, ANewLinkThatHasTakenTheNameNeverGetsTheSnapshot) {
  Shell("ip address add 198.18.0.1/24 dev lab0");
  ASSERT_OK(In(alice_).Lend("lab0"));
  Shell("ip link add lab0 mtu 9000 type veth peer name squatter");
  ASSERT_OK(In(alice_).GiveBack("lab0"));
  const std::string transit_name = "dbr" + Root().Leases()->leases(0).id();
  helper_.reset();
  Shell(absl::StrCat("ip link set ", transit_name, " down; ip link set ",
                     transit_name, " name old0"));
  Start();
  EXPECT_TRUE(Eventually([&] { return HasNoLease(); }));
  EXPECT_THAT(Log(), HasSubstr("a new link has its name"));
  EXPECT_THAT(Shell("ip address show lab0"),
              AllOf(HasSubstr("mtu 9000"), Not(HasSubstr("198.18.0.1"))));
  Shell("ip link delete lab0");
}

TEST_F(RestoreTest, TwoLinksInOneSubnetKeepTheirOrder) {
  Shell(
      R"(for n in 0 1; do ip address add 198.18.0.1$n/24 dev lab$n; ip address add 2001:db8::1$n/64 dev lab$n; done)");
  ExpectRoundTrip();
  EXPECT_THAT(Shell("ip route get 198.18.0.99; ip route get 2001:db8::99"),
              Not(HasSubstr("lab1")));
}

TEST_F(RestoreTest, AnyOrderOfLoansAndReturnsLeavesTheRoutesAsTheyWere) {
  uint32_t seed = 0;
  std::mt19937 random(
      absl::SimpleAtoi(Environment("DRAWBRIDGE_SEED"), &seed) ? seed : 1);
  std::vector<int> links = {0, 1, 2};
  auto for_each_link = [&](const std::string& script) {
    std::ranges::shuffle(links, random);
    for (const int n : links)
      Shell(absl::StrReplaceAll(
          script, {{"@", absl::StrCat(n)}, {"%", absl::StrCat(random() % 3)}}));
  };
  for_each_link(
      "ip address add 198.18.0.1@/24 dev lab@; ip address add 2001:db8::1@/64 "
      "dev lab@ nodad");
  for_each_link(
      "ip route append 198.19.0.0/24 via 198.18.0.2 dev lab@ src 198.18.0.1%");
  for_each_link("ip route append 2001:db8:2::/64 via 2001:db8::2 dev lab@");
  for_each_link("ip route append 198.19.1.0/24 dev lab@ table 7 metric %");
  const std::string before = HostState();
  for (int round = 0; round < 12; ++round) {
    std::vector<bool> is_lent(3);
    std::string story;
    auto toggle = [&](int n) {
      const std::string link = absl::StrCat("lab", n);
      absl::StrAppend(&story, is_lent[n] ? " -" : " +", link);
      EXPECT_OK(is_lent[n] ? In(alice_).GiveBack(link)
                           : In(alice_).Lend(link, link))
          << story;
      is_lent[n] = !is_lent[n];
    };
    for (int step = 0; step < 5; ++step) toggle(static_cast<int>(random() % 3));
    std::ranges::shuffle(links, random);
    for (const int n : links) {
      if (is_lent[n]) toggle(n);
    }
    SCOPED_TRACE(story);
    ExpectHostState(before);
    ASSERT_FALSE(HasFailure());
  }
}

TEST_F(RestoreTest, TrafficControlWithItsClassesFiltersAndRedirects) {
  Shell(R"(tc qdisc add dev lab0 root handle 1: htb default 20
    tc class add dev lab0 parent 1: classid 1:30 htb rate 10mbit
    tc class add dev lab0 parent 1:30 classid 1:20 htb rate 2mbit ceil 5mbit prio 3
    tc qdisc add dev lab0 parent 1:20 handle 20: tbf rate 1mbit burst 10k limit 20k
    tc filter add dev lab0 parent 1: protocol ip prio 1 u32 match ip dport 22 0xffff flowid 1:20
    tc filter add dev lab0 parent 1: protocol ip prio 1 handle 5: u32 divisor 4
    tc filter add dev lab0 parent 1: protocol ip prio 1 u32 ht 5:1: match ip src 198.18.0.0/24 flowid 1:20
    tc qdisc add dev lab0 clsact
    for code in 0 1; do tc filter add dev lab0 egress prio 2 bpf bytecode "1,6 0 0 $code"; done
    tc filter add dev lab0 ingress prio 1 u32 match u32 0 0 action mirred egress mirror dev other0
    tc qdisc add dev lab1 clsact
    tc filter add dev lab1 ingress prio 1 u32 match u32 0 0 action mirred egress redirect dev lab0)");
  ExpectRoundTrip("tc qdisc add dev net1 root pfifo");
}

TEST_F(RestoreTest, WhatCannotComeBackIsLoggedForItsLink) {
  Shell(
      R"(ip address add 198.18.0.1/24 dev lab0; ip address add 198.18.1.1/24 dev lab1
    ip route add 198.19.0.0/24 via 198.18.0.2 src 198.18.1.1; ip link property add dev lab0 altname taken
    nft add table netdev wall; nft add chain netdev wall in '{ type filter hook ingress device lab0 priority 0; }')");
  ASSERT_OK(In(alice_).Lend("lab0"));
  // As older kernels do to the chain.
  Shell(
      "nft delete table netdev wall; ip address flush dev lab1; ip link "
      "property add dev lab1 altname taken");
  ASSERT_OK(In(alice_).GiveBack("lab0"));
  EXPECT_THAT(
      Log(),
      ContainsRegex(
          "not all of lab0 .* could be restored: the alternative name taken.*"
          "route to 198.19.0.0/24.*nftables chain wall/in"));
  EXPECT_THAT(Shell("ip address show lab0 up"), HasSubstr("198.18.0.1/24"));
  EXPECT_TRUE(HasNoLease());
}

TEST_F(RestoreTest, ALinkWhoseNameIsTakenKeepsItsSnapshotAndIsTriedAgain) {
  Shell(
      "ip address add 198.18.0.1/24 dev lab0; ip address add 198.18.0.3/24 dev "
      "lab0 label lab0:x; "
      "ip route add 198.19.0.0/24 via 198.18.0.2; echo 2 "
      ">/proc/sys/net/ipv4/conf/lab0/arp_announce");
  const std::string before = HostState();
  ASSERT_OK(In(alice_).Lend("lab0"));
  Shell("ip link add lab0 type veth peer name squatter");
  ASSERT_OK(In(alice_).GiveBack("lab0"));
  Start();
  EXPECT_THAT(Cli(""), ContainsRegex("lab0 +restoring .*is not restored yet: "
                                     ".*another link has the name lab0"));
  EXPECT_THAT(Shell("ip route"),
              HasSubstr("198.19.0.0/24 via 198.18.0.2 dev dbr"));
  EXPECT_THAT(Shell("ip address show lab0"), Not(HasSubstr("198.18.0.1")));
  EXPECT_FALSE(In(bob_).Reserve("lab0").ok());
  EXPECT_THAT(In(alice_).Lend("lab0"),
              FailsWith(absl::StatusCode::kUnavailable,
                        "not yet back from its last lease"));

  Shell("ip link delete squatter");
  ExpectHostState(before);
  EXPECT_TRUE(Eventually([&] { return In(bob_).Reserve("lab0").ok(); }));
}

TEST_F(RestoreTest, RootCanGiveUpOnARestore) {
  ASSERT_OK(In(alice_).Lend("lab0"));
  Shell("ip link add lab0 type bridge");
  ASSERT_OK(In(alice_).GiveBack("lab0"));
  EXPECT_OK(Root().Revoke(Root().Leases()->leases(0).id()));
  EXPECT_THAT(Log(),
              HasSubstr("is left as it is: another link has the name lab0"));
  EXPECT_TRUE(HasNoLease());
  Shell("ip link delete lab0");
}

TEST_F(RestoreTest, ABorrowersOwnLinkNeverComesToTheHost) {
  Shell("ip address add 198.18.0.1/24 dev lab0");
  ASSERT_OK(In(alice_).Lend("lab0"));
  const Tenant hideout(alice_.uid());
  alice_.Run(absl::StrCat("ip link set net1 netns ", hideout.pid(),
                          "; ip link add net1 index ",
                          Root().Leases()->leases(0).lent_index(),
                          " type veth peer name mine netns ", hideout.pid()));
  EXPECT_THAT(
      In(alice_).GiveBack("lab0"),
      FailsWith(absl::StatusCode::kDataLoss, "stays charged to its borrower"));
  EXPECT_THAT(Shell("ip address"), Not(HasSubstr("198.18.0.1")));
}

TEST_F(RestoreTest,
       TwoLinksThatHaveSwappedTheirIndexesEachGetTheirOwnSnapshot) {
  Shell(
      "ip address add 198.18.0.1/24 dev lab0; ip address add 198.18.1.1/24 dev "
      "lab1");
  const std::string before = HostState();
  ASSERT_OK(In(alice_).Lend("lab0", "a"));
  ASSERT_OK(In(alice_).Lend("lab1", "b"));
  const v1::LeaseList list = Root().Leases().value();
  const Tenant hideout(alice_.uid());
  alice_.Run(absl::StrCat("for link in a b; do ip link set dev $link netns ",
                          hideout.pid(), "; done"));
  const int first = list.leases(0).lent_index();
  const int second = list.leases(1).lent_index();
  NetlinkSocket socket =
      NetNamespace::Open(absl::StrCat("/proc/", hideout.pid(), "/ns/net"))
          ->OpenNetlink()
          .value();
  const NetNamespace pod =
      NetNamespace::Open(absl::StrCat("/proc/", alice_.pid(), "/ns/net"))
          .value();
  ASSERT_OK(MoveLink(&socket, first, pod, "x", second));
  ASSERT_OK(MoveLink(&socket, second, pod, "y", first));
  EXPECT_OK(In(alice_).GiveBack("lab0"));
  EXPECT_OK(In(alice_).GiveBack("lab1"));
  ExpectHostState(before);
}

TEST_F(RestoreTest, BothEndsOfAVethComeBackInEitherOrder) {
  const std::string before = HostState();
  for (const bool near_first : {true, false}) {
    ASSERT_OK(In(alice_).Lend("lab0"));
    ASSERT_OK(In(bob_).Lend("far-lab0"));
    EXPECT_OK(near_first ? In(alice_).GiveBack("lab0")
                         : In(bob_).GiveBack("far-lab0"));
    EXPECT_OK(near_first ? In(bob_).GiveBack("far-lab0")
                         : In(alice_).GiveBack("lab0"));
    ExpectHostState(before);
  }
}

TEST_F(RestoreTest, WhatABorrowerStackedOnItGoesAndItsKindsSettingsComeBack) {
  Shell("ip link add mac0 link other0 up type macvlan mode bridge");
  const std::string before = HostState();
  ASSERT_OK(In(alice_).Lend("lab0"));
  ASSERT_OK(In(alice_).Lend("mac0", "net2"));
  alice_.Run(
      "seq -f \"link add spy%g link net1 type macvlan\" 2000 | ip -batch -; ip "
      "link set net2 type macvlan mode vepa");
  ASSERT_OK(In(alice_).GiveBack("lab0"));
  ASSERT_OK(In(alice_).GiveBack("mac0"));
  EXPECT_THAT(alice_.Run("ip link"), Not(HasSubstr("spy")));
  ExpectHostState(before);
}

TEST_F(RestoreTest, ALinkWithAHundredThousandRoutes) {
  Shell(R"(ip address add 198.18.0.1/24 dev lab0
    seq 0 99999 | awk '{printf "route add 10.%d.%d.%d/32 via 198.18.0.2\n", $1 / 65536, $1 / 256 % 256, $1 % 256}' | ip -batch -)");
  const std::string before = Shell("ip route | sha256sum");
  for (const bool with_routes : {false, true}) {
    v1::LendRequest request =
        MakeLendRequest(MakeLeaseKey("node", "host-link/lab0"), "net1");
    request.set_without_at_home(!with_routes);
    const absl::StatusOr<v1::Lease> lease = In(alice_).Borrow(request);
    ASSERT_OK(lease);
    EXPECT_EQ(lease->at_home().routes_size() > 100000, with_routes);
    ASSERT_OK(In(alice_).GiveBack("lab0"));
    EXPECT_EQ(Shell("ip route | sha256sum"), before);
  }
}

}  // namespace

}  // namespace drawbridge
