// The real host helper with made-up PCI functions, whose drivers can be made to
// block. Their links are real tun links; their sysfs is not real. Function 0 is
// the parent of 1 and 2, and 3 is another physical one.

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "base/testing/sysfs_tree.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "privileged-helper/host/session.h"
#include "privileged-helper/node/network/device_source.h"
#include "proto/host_helper.pb.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class FunctionsTest : public HostHelperTest {
 protected:
  void SetUp() override {
    HostHelperTest::SetUp();
    for (int number = 0; number < 4; ++number) {
      tree_.AddPciFunction(Folder(number));
      tree_.AddLink(absl::StrCat("fn", number), Folder(number));
      tree_.Write(Driver(number, "bind"), "");
      tree_.Write(Driver(number, "unbind"), "");
      tree_.Symlink("sys/devices/" + Folder(number) + "/driver",
                    absl::StrCat("../../../bus/pci/drivers/driver", number));
      if (number == 1 || number == 2)
        tree_.Symlink("sys/devices/" + Folder(number) + "/physfn",
                      "../0000:3b:00.0");
      Shell(absl::StrCat("ip tuntap add mode tun fn", number,
                         "; ip link set fn", number, " up mtu 140", number));
    }
    tree_.Write("sys/devices/" + Folder(0) + "/sriov_numvfs", "2");
    scratch_.Write("policy.yaml", R"(rules:
- {users: [61001, 61002], devices: [{pciAddress: '3b:00.*'}]}
- {users: [61003], devices: [{pciAddress: '3b:00.*'}], trusted: true}
- {users: [61004], devices: [{name: lab0}], trusted: true})");
    Restart();
  }

  void TearDown() override {
    HostHelperTest::TearDown();
    Shell(
        "ip -brief link show type tun | while read -r name _; do ip link "
        "delete $name; done");
  }

  void Restart() { Start(WithSysfs(tree_.Path("sys"))); }

  static std::string Folder(int number) {
    return absl::StrCat("pci0000:3a/0000:3b:00.", number);
  }
  static std::string Driver(int number, const std::string& file) {
    return absl::StrCat("sys/bus/pci/drivers/driver", number, "/", file);
  }
  static v1::LeaseKey Key(int number) {
    return MakeLeaseKey("node", absl::StrCat("pci/0000:3b:00.", number));
  }

  // The real sysfs follows a link through its names.
  void KnowAs(int number, const std::string& name) const {
    Shell(absl::StrCat("ln -sfn ../../devices/", Folder(number), "/net/fn",
                       number, " ", tree_.Path("sys/class/net/" + name)));
  }

  // Returns the link's name in transit.
  std::string Lend(const Tenant& tenant, int number) const {
    const absl::StatusOr<v1::Lease> lease = In(tenant).Borrow(
        MakeLendRequest(Key(number), absl::StrCat("net", number)));
    EXPECT_OK(lease);
    const std::string name = "dbr" + lease.value_or(v1::Lease()).id();
    KnowAs(number, name);
    return name;
  }

  // A write to it then waits until the test reads it.
  void Block(const std::string& file) const {
    Shell(absl::StrCat("rm ", tree_.Path(file), "; mkfifo ", tree_.Path(file)));
  }

  SysfsTree tree_;
  const Tenant trusted_{61003};
};

TEST_F(FunctionsTest, WithoutTrustOnlyVirtualOnesAndNeverTheirParent) {
  EXPECT_THAT(In(alice_).Offered(), ElementsAre("fn1", "fn2"));
  EXPECT_THAT(
      In(alice_).Reserve(Key(3)),
      FailsWith(kDenied,
                "only with `trusted: true` (it is not a virtual function)"));
  EXPECT_THAT(In(trusted_).Offered(), ElementsAre("fn1", "fn2", "fn3"));
  EXPECT_THAT(In(trusted_).Reserve(Key(0)),
              FailsWith(absl::StatusCode::kFailedPrecondition,
                        "it has virtual functions"));
  // Functions that a VM's driver takes make no link, and so no event.
  tree_.Write("sys/devices/" + Folder(3) + "/sriov_numvfs", "1");
  EXPECT_THAT(In(trusted_).Reserve(Key(3)),
              FailsWith(absl::StatusCode::kFailedPrecondition,
                        "it has virtual functions"));
}

TEST_F(FunctionsTest, AResetThatBlocksStallsNobodyElseAndNoRestart) {
  const std::string before = HostState();
  Block(Driver(1, "unbind"));
  Lend(alice_, 1);
  ASSERT_OK(
      In(alice_).GiveBack(MakeGiveBackRequest(Key(1), /*end_lease=*/false)));
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(Cli(""), ContainsRegex("fn1 +resetting"));
    Lend(bob_, 2);
    ASSERT_OK(In(bob_).GiveBack(Key(2)));
    ASSERT_THAT(Shell("ip link show up"), HasSubstr("fn2"));
    EXPECT_EQ(ReadValue(tree_.Path(Driver(2, "bind"))), "0000:3b:00.2");
    if (round == 0) Restart();
  }
  EXPECT_THAT(Root().Revoke(Root().Leases()->leases(0).id()),
              FailsWith(absl::StatusCode::kFailedPrecondition,
                        "ends once it is restored"));
  EXPECT_TRUE(Eventually([&] {
    return absl::StrContains(Cli(""), "its driver does not let go");
  }));

  EXPECT_EQ(ReadValue(tree_.Path(Driver(1, "unbind"))), "0000:3b:00.1");
  ExpectHostState(before);
  EXPECT_TRUE(Eventually([&] { return HasNoLease(); }));
}

TEST_F(FunctionsTest, ALinkThatItsDriverMakesLateIsWaitedFor) {
  Block(Driver(1, "bind"));
  const std::string transit_name = Lend(alice_, 1);
  ASSERT_OK(
      In(alice_).GiveBack(MakeGiveBackRequest(Key(1), /*end_lease=*/false)));
  Shell("ip link delete " + transit_name);
  ReadValue(tree_.Path(Driver(1, "bind")));
  ASSERT_TRUE(
      Eventually([&] { return !absl::StrContains(Cli(""), "resetting"); }));
  EXPECT_THAT(Cli(""), ContainsRegex("fn1 +returning"));
  KnowAs(1, "eth9");
  Shell("ip tuntap add mode tun eth9");
  EXPECT_TRUE(
      Eventually([&] { return absl::StrContains(Cli(""), "reserved"); }));
  EXPECT_THAT(Shell("ip link show fn1 up"), HasSubstr("mtu 1401"));
}

TEST_F(FunctionsTest, AResetThatFailsIsTriedAgainAndTellsOthersNothing) {
  Shell("rm " + tree_.Path(Driver(1, "bind")));
  Lend(alice_, 1);
  ASSERT_OK(
      In(alice_).GiveBack(MakeGiveBackRequest(Key(1), /*end_lease=*/false)));
  const Client outsider(61004, 0, socket_);
  EXPECT_EQ(outsider.Reserve(Key(1)), outsider.Reserve(Key(7)));
  EXPECT_TRUE(Eventually(
      [&] { return absl::StrContains(Cli(""), "bind: No such file"); }));
  tree_.Write(Driver(1, "bind"), "");
  EXPECT_TRUE(
      Eventually([&] { return absl::StrContains(Cli(""), "reserved"); }));
}

TEST_F(FunctionsTest, RootCanGiveUpOnAResetThatKeepsFailing) {
  Shell("rm " + tree_.Path(Driver(1, "bind")));
  Lend(alice_, 1);
  ASSERT_OK(
      In(alice_).GiveBack(MakeGiveBackRequest(Key(1), /*end_lease=*/false)));
  const std::string id = Root().Leases()->leases(0).id();
  EXPECT_TRUE(Eventually([&] { return Root().Revoke(id).ok(); }));
  EXPECT_THAT(Log(), ContainsRegex("is left as it is: .*bind: No such file"));
  EXPECT_TRUE(HasNoLease());
}

TEST_F(FunctionsTest, AFunctionThatTheHostHasPutToUseIsNotReset) {
  const std::string transit_name = Lend(alice_, 1);
  helper_.reset();
  alice_.Run("ip link set net1 netns 1 up name " + transit_name);
  Shell("ip route add default dev " + transit_name);
  Restart();
  EXPECT_THAT(Cli(""),
              HasSubstr("not reset while it serves the host's uplink"));
  EXPECT_EQ(ReadValue(tree_.Path(Driver(1, "unbind"))), "");
  Shell("ip address add 198.18.0.1/24 dev " + transit_name +
        "; ip route delete default");
  Restart();
  EXPECT_THAT(Cli(""), HasSubstr("or has an address"));
  EXPECT_EQ(ReadValue(tree_.Path(Driver(1, "unbind"))), "");
  Shell("ip -4 address flush dev " + transit_name);
  EXPECT_TRUE(Eventually([&] { return HasNoLease(); }));
  EXPECT_EQ(ReadValue(tree_.Path(Driver(1, "unbind"))), "0000:3b:00.1");
}

TEST_F(FunctionsTest, TwoThatComeHomeUnderEachOthersNamesAreToldApart) {
  const std::string before = HostState();
  const std::string first = Lend(trusted_, 1);
  const std::string second = Lend(trusted_, 2);
  helper_.reset();
  // As when their namespace dies.
  trusted_.Run(absl::StrCat("ip link set net1 netns 1 name ", second,
                            "; ip link set net2 netns 1 name ", first));
  KnowAs(1, second);
  KnowAs(2, first);
  Restart();
  ExpectHostState(before);
}

TEST_F(FunctionsTest, OneThatADeadNodeHadHiddenIsReset) {
  {
    const Tenant node(alice_.uid());
    const Tenant pod(alice_.uid());
    ASSERT_OK(In(node).Reserve(Key(1)));
    Lend(pod, 1);
    pod.Run(absl::StrCat("ip link set net1 netns ", alice_.pid()));
    EXPECT_TRUE(Eventually([&] { return absl::StrContains(Cli(""), "lost"); }));
    EXPECT_EQ(ReadValue(tree_.Path(Driver(1, "unbind"))), "");
  }
  EXPECT_TRUE(Eventually(
      [&] { return !ReadValue(tree_.Path(Driver(1, "bind"))).empty(); }));
  alice_.Run("ip link delete net1");
}

TEST_F(FunctionsTest, RemovingEbpfProgramsNeedsTrust) {
  v1::LendRequest request = MakeLendRequest(Key(1), "net1");
  request.set_without_ebpf(true);
  EXPECT_THAT(In(alice_).Lend(request), FailsWith(kDenied, "you are trusted"));
  const Tenant trusted(61003);
  *request.mutable_key() = Key(2);
  EXPECT_OK(In(trusted).Lend(request));
}

TEST_F(FunctionsTest, ResetsAreChargedToTheirUser) {
  absl::Status status;
  for (int round = 0; round < 200 && status.ok(); ++round) {
    const absl::StatusOr<v1::Lease> lease =
        In(alice_).Borrow(MakeLendRequest(Key(1), "net1"));
    status = lease.status();
    if (!lease.ok()) break;
    KnowAs(1, "dbr" + lease->id());
    ASSERT_OK(In(alice_).GiveBack(Key(1)));
  }
  EXPECT_THAT(status,
              FailsWith(absl::StatusCode::kUnavailable, "too many requests"));
  Lend(bob_, 1);
}

}  // namespace

}  // namespace drawbridge
