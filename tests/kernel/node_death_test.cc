// A link comes home, whoever dies.

#include <optional>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "privileged-helper/host/session.h"
#include "privileged-helper/node/network/device_source.h"
#include "proto/helper.pb.h"
#include "proto/host_helper.pb.h"
#include "tests/kernel/chain_fixture.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

// This test is the node's helper.
class NodeDeathTest : public HostHelperTest {
 protected:
  void SetUp() override {
    HostHelperTest::SetUp();
    Reload(R"(rules:
- {users: [61001, 61002], devices: [{name: 'lab*'}], trusted: true, addressed: true}
- {users: [61001], devices: [{name: other0}], trusted: true, children: {types: [macvlan]}})",
           "rules: 2");
    Shell(
        "ip address add 198.18.0.1/24 dev lab0; ip route add 198.19.0.0/24 via "
        "198.18.0.2");
  }

  static v1::LendRequest Child() {
    v1::LeaseKey key = MakeLeaseKey("node", "host-link/other0");
    key.mutable_child()->set_type("macvlan");
    key.mutable_child()->set_number(1);
    return MakeLendRequest(key, "child");
  }

  void BorrowOneOfEach() {
    ASSERT_OK(In(*node_).Reserve("lab0"));
    ASSERT_OK(In(*node_).Reserve("lab1"));
    ASSERT_OK(In(*pod_).Lend("lab0"));
    ASSERT_OK(In(*pod_).Lend(Child()));
  }

  void ExpectAllHome(const std::string& before) {
    EXPECT_TRUE(Eventually([&] { return HasNoLease(); }));
    ExpectHostState(before);
    EXPECT_THAT(
        Shell(absl::StrCat("readlink /proc/", helper_->pid(), "/fd/* || true")),
        Not(HasSubstr("net:")));
  }

  std::optional<Tenant> node_{61001};
  std::optional<Tenant> pod_{61001};
};

TEST_F(NodeDeathTest, ItsLinksAreFetchedAndItsChildrenAndReservationsEnd) {
  const std::string before = HostState();
  ASSERT_OK(In(bob_).Reserve("lab2"));
  BorrowOneOfEach();
  pod_.reset();
  EXPECT_THAT(Root().Leases()->leases(), SizeIs(4));
  node_.reset();
  EXPECT_TRUE(Eventually([&] { return Root().Leases()->leases_size() == 1; }));
  EXPECT_OK(In(bob_).GiveBack("lab2"));
  ExpectAllHome(before);
  EXPECT_THAT(Log(), Not(HasSubstr("made again")));
}

TEST_F(NodeDeathTest, APodThatOutlivesItsNodeKeepsNothing) {
  const std::string before = HostState();
  BorrowOneOfEach();
  node_.reset();
  ExpectAllHome(before);
  EXPECT_EQ(pod_->Run("ip -brief link | wc -l"), "1\n");
}

TEST_F(NodeDeathTest, ItDiesWhileTheHostHelperIsDown) {
  const std::string before = HostState();
  Start(WithStore());
  BorrowOneOfEach();
  helper_.reset();
  pod_.reset();
  node_.reset();
  Start(WithStore());
  ExpectAllHome(before);
  EXPECT_THAT(Log(), Not(HasSubstr("made again")));
  EXPECT_TRUE(Eventually([&] {
    return !absl::StrContains(
        Shell("readlink /proc/$(cat " + scratch_.Path("store.pid") +
              ")/fd/* || true"),
        "net:");
  }));
}

TEST_F(NodeDeathTest,
       TheNodeGivesBackForAPodThatHasEndedButAnotherOfItsNameCannot) {
  const std::string before = HostState();
  BorrowOneOfEach();
  pod_.reset();
  const Tenant namesake(61001);
  ASSERT_OK(In(namesake).Reserve("lab2"));
  EXPECT_FALSE(In(namesake).GiveBack("lab0").ok());
  EXPECT_FALSE(In(namesake).GiveBack(Child().key()).ok());
  EXPECT_OK(In(namesake).GiveBack("lab2"));

  ASSERT_OK(In(*node_).Reserve("lab1"));
  for (const char* link : {"lab0", "lab1"})
    EXPECT_OK(In(*node_).GiveBack(link));
  EXPECT_OK(In(*node_).GiveBack(Child().key()));
  ExpectAllHome(before);
}

TEST_F(NodeDeathTest, RootRevokesFromANamespaceThatHasNoProcess) {
  const std::string before = HostState();
  BorrowOneOfEach();
  pod_.reset();
  const v1::LeaseList list = Root().Leases().value();
  for (const v1::Lease& lease : list.leases())
    EXPECT_OK(Root().Revoke(lease.id()));
  ExpectAllHome(before);
}

TEST_F(NodeDeathTest, TwoNamespacesCannotKeepEachOtherOpen) {
  ASSERT_OK(In(*node_).Reserve("lab1"));
  ASSERT_OK(In(*pod_).Lend("lab1"));
  ASSERT_OK(In(*pod_).Reserve("lab2"));
  ASSERT_OK(In(*node_).Lend("lab2"));
  pod_.reset();
  node_.reset();
  EXPECT_TRUE(Eventually([&] { return HasNoLease(); }));
}

TEST_F(NodeDeathTest, VirtualLinksThatDieAllTheSameAreMadeAgain) {
  Shell(
      R"(ip link add labm link lab2 up type macvlan mode private; ip address add 198.18.5.1/24 dev labm
    ip link add labx up type vxlan id 7 dstport 4789 nolearning
    bridge fdb append 00:00:00:00:00:00 dev labx dst 198.18.5.9
    ip address add 198.18.0.2/24 dev far-lab0)");
  const std::string before = HostState();
  // Without a store, a restart loses the namespace.
  for (const char* link : {"lab0", "labm", "labx"}) {
    ASSERT_OK(In(*node_).Reserve(link));
    ASSERT_OK(In(*pod_).Lend(link, link));
  }
  Start();
  pod_.reset();
  ExpectAllHome(before);
  EXPECT_THAT(Log(), ContainsRegex(
                         "lab0 .* is made again.*its far end far-lab0 is new"));
  Shell("ip link delete labx");
}

TEST_F(NodeDeathTest, AVethsFarEndGoesBackToItsOwnNamespace) {
  Shell(
      absl::StrCat("ip link set far-lab0 netns ", bob_.pid(), " name eth0 up"));
  ASSERT_OK(In(*pod_).Lend("lab0"));
  pod_.reset();
  EXPECT_TRUE(Eventually([&] { return HasNoLease(); }));
  EXPECT_THAT(Shell("ip address show lab0"),
              ContainsRegex("LOWER_UP.*198.18.0.1/24"));
  EXPECT_THAT(bob_.Run("ip link show up"), HasSubstr("eth0@"));
}

TEST_F(NodeDeathTest, OthersAreNotAndTheLogSaysWhy) {
  Shell("ip tuntap add mode tap labt");
  ASSERT_TRUE(Eventually([&] { return In(*pod_).Lend("labt", "labt").ok(); }));
  ASSERT_OK(In(*pod_).Lend("lab0"));
  Shell("ip link delete far-lab0");
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(Cli(""), "lost"); }));
  pod_.reset();
  EXPECT_TRUE(Eventually([&] { return HasNoLease(); }));
  EXPECT_THAT(Log(),
              ContainsRegex("labt .* the kind tun cannot be made again"));
  EXPECT_THAT(Log(), ContainsRegex("lab0 .* it was deleted or moved on"));
}

// No emulated card has IPoIB. A macvlan with the child's address plays the link
// that the kernel sends to the host.
TEST_F(NodeDeathTest, AnIpoibChildThatReachesTheHostIsDeletedThere) {
  ASSERT_OK(In(*pod_).Lend(Child()));
  const std::string mac =
      pod_->Run("ip -json link show child | jq -j .[0].address");
  helper_.reset();
  Shell("sed -i s/macvlan/ipoib/ " +
        scratch_.Path("state/leases-of-children/*"));
  pod_.reset();
  Start();
  ASSERT_TRUE(
      Eventually([&] { return absl::StrContains(Cli(""), "returning"); }));
  Shell(
      "ip link add hosts link other0 type macvlan; ip link add dev7 link "
      "other0 address " +
      mac + " type macvlan");
  EXPECT_TRUE(Eventually([&] { return HasNoLease(); }));
  EXPECT_EQ(
      Shell("ip -json link show type macvlan | jq -j '.[].ifname // empty'"),
      "hosts");
}

TEST_F(ChainFixture, AWithdrawnLinkIsNotBlamedOnTheClaimsEbpfSetting) {
  scratch_.Write("config.yaml", "net: {claimLimits: {allowEbpfRemoval: true}}");
  StartHelper();
  v1::GrantRequest request = RequestFor(kHostLink);
  request.mutable_devices(0)
      ->mutable_net()
      ->mutable_interface()
      ->set_disable_ebpf_programs(true);
  ASSERT_TRUE(Eventually([&] { return Grant(request).ok(); }));
  Reload("rules: [{users: [0], devices: [{name: lab2}], trusted: true}]",
         "rules: 1");
  SetSandbox(true);
  EXPECT_TRUE(Eventually([&] {
    return absl::StrContains(
        ReadValue(scratch_.Path("node-state/grants/net-claim.json")),
        "isUnavailable");
  }));
}

// Here the real helper is.
class PodEndTest : public ChainFixture,
                   public ::testing::WithParamInterface<const char*> {
 protected:
  void Attach() {
    ASSERT_TRUE(Eventually([&] { return Grant(GetParam()).ok(); }));
    SetSandbox(true);
    ASSERT_TRUE(Eventually([&] { return MayStartContainer(); }));
  }

  void EndPod() {
    SetSandbox(false);
    pod_.emplace(scratch_.Path("pod"));
  }

  void ExpectNothingLost() {
    EXPECT_TRUE(Eventually([&] {
      return Revoke().ok() && FilesLeft().empty();
    })) << FilesLeft();
    ExpectAllAsItWas();
    EXPECT_THAT(Log(), Not(HasSubstr("made again")));
  }

  // With no connection but the node's watch, which would hold a namespace too.
  bool HostHoldsThePod() const {
    const std::string files =
        Shell(absl::StrCat("readlink /proc/", helper_->pid(), "/fd/* || true"));
    return absl::StrContains(files,
                             Shell(absl::StrCat("readlink /proc/", pod_->pid(),
                                                "/ns/net"))) &&
           pod_->Run("ss --unix --no-header").empty();
  }
};

TEST_P(PodEndTest, WithTheNodesHelperDown) {
  StartHelper();
  Attach();
  node_helper_.reset();
  EndPod();
  StartHelper();
  ExpectNothingLost();
}

TEST_P(PodEndTest, WithBothHelpersDownAndTheNodesBackFirst) {
  Start(WithStore());
  StartHelper();
  Attach();
  helper_.reset();
  node_helper_.reset();
  EndPod();
  StartHelper();
  EXPECT_TRUE(Eventually([&] { return Revoke().ok(); }));
  Start(WithStore());
  ExpectNothingLost();
}

TEST_P(PodEndTest, AfterTheHostHelperHasRestartedWithoutAStore) {
  StartHelper();
  Attach();
  Start();
  ASSERT_TRUE(Eventually([&] { return HostHoldsThePod(); }));
  node_helper_.reset();
  EndPod();
  StartHelper();
  ExpectNothingLost();
}

// A socket that cannot say goodbye keeps a dead node's namespace for minutes.
TEST_P(PodEndTest, TheNodesProcessesDieAndItsNamespaceLingers) {
  // The node's first process starts the helper's container again and again.
  StartHelper({"unshare", "--pid", "--fork", "--kill-child", "sh", "-c",
               R"(while :; do unshare --pid --fork "$@" || sleep 0.1; done)",
               "init"});
  Attach();
  Shell("kill -KILL $(pgrep --full '^out/bin/drawbridge-helper')");
  EXPECT_TRUE(Eventually([&] {
    return absl::StrContains(Grant(GetParam()).message(), "runtime");
  }));
  EXPECT_THAT(Cli(""), HasSubstr("lent"));
  EXPECT_TRUE(HasLink());

  node_helper_.reset();
  EXPECT_TRUE(Eventually([&] { return HasNoLease(); }));
  EXPECT_FALSE(HasLink());
  EXPECT_THAT(Shell("ip address show lab0 up"), HasSubstr("198.18.0.1/24"));
}

INSTANTIATE_TEST_SUITE_P(, PodEndTest,
                         ::testing::Values(kHostLink, kParentLink));

class OwnLinkTest : public PodEndTest {};

TEST_P(OwnLinkTest, OneThatDiesWithItsPodIsMadeAgain) {
  StartHelper();
  Attach();
  node_helper_.reset();
  EndPod();
  StartHelper();
  ExpectNothingLost();
  EXPECT_THAT(ReadValue(scratch_.Path("node-log")), HasSubstr("is made again"));
}

INSTANTIATE_TEST_SUITE_P(, OwnLinkTest, ::testing::Values(kOwnLink));

}  // namespace

}  // namespace drawbridge
