// What the real helper makes of a link in a pod, and what it puts back.

#include <linux/rtnetlink.h>
#include <net/if.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "inventory/netlink/address_queries.h"
#include "inventory/netlink/bpf_queries.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "proto/device.pb.h"
#include "tests/kernel/bpf_programs.h"
#include "tests/kernel/helper_fixture.h"
#include "tests/kernel/process.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class LinkSettingsTest : public HelperFixture {
 protected:
  void SetUp() override {
    Shell(
        R"(ip link add good0 up type veth peer name veth-far; ip link set veth-far up
      ip address add 198.18.0.1/24 dev good0; ip address add 2001:db8::1/64 dev good0 nodad
      ip route add 198.19.0.0/24 via 198.18.0.2 table 100 metric 5 src 198.18.0.1
      ip route add 198.19.1.0/24 via 198.19.9.9 dev good0 onlink
      ip route add 2001:db8:2::/64 via 2001:db8::2
      ip rule add from 198.18.0.0/24 table 100 priority 10; ip rule add iif good0 table 100 priority 11
      ip neighbour add 198.18.0.9 lladdr 02:00:00:00:00:09 dev good0)");
    Start(
        "net: {addressed: [{name: good0}], claimLimits: {allowEbpfRemoval: "
        "true, allowPrivateFlags: "
        "true}}");
  }

  void TearDown() override {
    Shell(
        "ip link delete veth-far; ip rule delete priority 10; ip rule delete "
        "priority 11");
  }

  // Fails as a container's creation would.
  absl::Status Attach(const std::string& settings) {
    RETURN_IF_ERROR(Grant(RequestFor("c", "link/good0", settings)).status());
    RETURN_IF_ERROR(runtime_->Call("RunPodSandbox", PodEvent()).status());
    return runtime_->Call("CreateContainer", PodEvent()).status();
  }

  std::string InPod(const std::string& script) const {
    return pod_.Run(script + " | xargs");
  }

  static std::string HostState() {
    EXPECT_TRUE(Eventually(
        [] { return Shell("ip -6 address show tentative").empty(); }));
    return Shell("tools/lab.d/host-state");
  }
};

TEST_F(LinkSettingsTest, AppliesEverySettingAndPutsEverythingBack) {
  const std::string before = HostState();
  ASSERT_OK(Attach(R"(
interface: {name: fast0, addresses: [198.18.1.5/24, '2001:db8:1::5/64'], gsoMaxSize: 30000, groMaxSize: 31000,
  gsoIPv4MaxSize: 20000, groIPv4MaxSize: 21000, forwarding: true, arpIgnore: 8, arpAnnounce: 2}
routes:
- {destination: 10.1.0.0/16, gateway: 10.0.0.1, metric: 7, table: 1000, source: 198.18.1.5}
- {destination: 10.0.0.1/32, scope: 253, table: 1000}
- {destination: '::/0', gateway: '2001:db8:1::1', metric: 9}
rules: [{priority: 5, source: 198.18.1.0/24, table: 1000}, {priority: 6, destination: '2001:db8:9::/48', table: 7}]
neighbors: [{destination: 198.18.1.9, hardwareAddr: '02:00:00:00:01:09'}, {destination: '2001:db8:1::9', hardwareAddr: '02:00:00:00:01:0A'}]
ethtool: {features: {rx-gro: true, 'tx-tcp*-segmentation': false, tx-tcp6-segmentation: true}})"));
  EXPECT_THAT(InPod("ip -details link show fast0"),
              ContainsRegex("gso_max_size 30000 .*gro_max_size 31000"));
  EXPECT_EQ(InPod("cd /proc/sys/net; cat ipv4/conf/fast0/arp_ignore "
                  "ipv4/conf/fast0/arp_announce ipv*/conf/fast0/forwarding"),
            "8 2 1 1\n");
  EXPECT_THAT(InPod("ip route show table 1000"),
              HasSubstr("10.1.0.0/16 via 10.0.0.1 dev fast0 proto static src "
                        "198.18.1.5 metric 7"));
  EXPECT_THAT(InPod("ip -6 route show default"),
              HasSubstr("via 2001:db8:1::1 dev fast0 proto static metric 9"));
  EXPECT_EQ(InPod("(ip rule show table 1000; ip -6 rule show table 7)"),
            "5: from 198.18.1.0/24 lookup 1000 6: from all to 2001:db8:9::/48 "
            "lookup 7\n");
  EXPECT_THAT(
      InPod("ip neighbour show nud permanent"),
      AllOf(HasSubstr("02:00:00:00:01:09"), HasSubstr("02:00:00:00:01:0a"),
            Not(HasSubstr("198.18.0.9"))));
  EXPECT_THAT(InPod("ethtool --show-features fast0"),
              ContainsRegex("tx-tcp-segmentation: off .*tx-tcp6-segmentation: "
                            "on .*generic-receive-offload: on"));
  EXPECT_THAT(InPod("ip route show table all"), Not(HasSubstr("198.19.")));

  // Older ip cannot show these two.
  NetlinkSocket socket =
      NetNamespace::Open(absl::StrCat("/proc/", pod_.pid(), "/ns/net"))
          ->OpenNetlink()
          .value();
  const std::string link =
      socket.Get(LinkRequest(RTM_GETLINK, 0).PutText(IFLA_IFNAME, "fast0"))
          .value();
  EXPECT_EQ(Attributes::After<ifinfomsg>(link).U32(kGsoIpv4MaxSize), 20000);
  EXPECT_EQ(Attributes::After<ifinfomsg>(link).U32(kGroIpv4MaxSize), 21000);

  pod_.Run(
      "ethtool --features fast0 rx off; tc qdisc add dev fast0 root pfifo");
  ASSERT_OK(Revoke("c"));
  EXPECT_EQ(HostState(), before);
}

TEST_F(LinkSettingsTest, ASettingThatTheDriverLacksIsNamedAndNothingStays) {
  const std::string before = HostState();
  for (const auto& [settings, message] :
       {std::pair("features: {rx-gro: true, warp: true}", "has no \"warp\""),
        std::pair("features: {rx-lro: true}", "cannot change rx-lro"),
        std::pair("privateFlags: {turbo: true}",
                  "privateFlags: this link has no \"turbo\"")}) {
    EXPECT_THAT(Attach(absl::StrCat("{interface: {mtu: 1300}, ethtool: {",
                                    settings, "}}")),
                FailsWith(absl::StatusCode::kUnknown, message));
    EXPECT_EQ(HostState(), before);
    ASSERT_OK(Revoke("c"));
  }
}

TEST_F(LinkSettingsTest, WithNoAddressesALinkKeepsWhatItHad) {
  ASSERT_OK(Attach("{}"));
  EXPECT_THAT(InPod("ip -brief address show good0"),
              ContainsRegex("198.18.0.1/24 2001:db8::1/64"));
  EXPECT_EQ(InPod("ip route show table 100"),
            "198.19.0.0/24 via 198.18.0.2 dev good0 proto static src "
            "198.18.0.1 metric 5\n");
  EXPECT_THAT(
      InPod("ip route"),
      HasSubstr("198.19.1.0/24 via 198.19.9.9 dev good0 proto static onlink"));
  EXPECT_EQ(InPod("ip -6 route show root 2001:db8::/32 | cut -d\" \" -f1"),
            "2001:db8::/64 2001:db8:2::/64\n");
  EXPECT_EQ(InPod("ip rule show table 100"),
            "10: from 198.18.0.0/24 lookup 100\n");
  EXPECT_THAT(InPod("ip neighbour show nud permanent"),
              HasSubstr("198.18.0.9"));
}

TEST_F(LinkSettingsTest, AKeptRouteLosesASourceThatThePodLacks) {
  Start("net: {addressed: [{name: good0}], alwaysKeepRoutes: true}");
  ASSERT_OK(Attach("interface: {addresses: [198.18.0.77/24]}"));
  EXPECT_EQ(InPod("ip route show table 100"),
            "198.19.0.0/24 via 198.18.0.2 dev good0 proto static metric 5\n");
}

TEST_F(LinkSettingsTest, EbpfProgramsAreRemovedOnRequestAndComeBack) {
  if (!AttachNewTcxProgram("good0", "probe"))
    GTEST_SKIP() << "TCX needs Linux 6.6";
  AttachNewXdpProgram("good0", "fast");
  Shell(
      "tc qdisc add dev good0 root handle 5: pfifo limit 77; tc qdisc add dev "
      "good0 clsact; tc filter add dev good0 egress bpf bytecode '1,6 0 0 0'");
  const std::string before = HostState();
  auto programs_in_pod = [&] {
    return NetNamespace::Open(absl::StrCat("/proc/", pod_.pid(), "/ns/net"))
               ->Inside([] {
                 return TcxPrograms(static_cast<int>(if_nametoindex("good0")),
                                    kTcxIngress);
               })
               ->size() +
           absl::StrContains(InPod("ip link show good0"), "xdp");
  };
  for (const bool removes : {false, true}) {
    ASSERT_OK(Attach(absl::StrCat(
        "interface: {disableEbpfPrograms: ", removes ? "true" : "false", "}")));
    EXPECT_EQ(programs_in_pod(), removes ? 0 : 2);
    EXPECT_EQ(InPod("tc filter show dev good0 egress"), "\n");
    ASSERT_OK(Revoke("c"));
    EXPECT_EQ(HostState(), before);
    EXPECT_THAT(Device("link/good0").link().tcx_programs(),
                ElementsAre("probe"));
  }
  Start("net: {addressed: [{name: good0}]}");
  EXPECT_THAT(Attach("interface: {disableEbpfPrograms: true}"),
              IsInvalid("allowEbpfRemoval"));
}

TEST_F(LinkSettingsTest, ALinkWithAnAddressIsOfferedOnlyWhereItIsSelected) {
  Start("");
  EXPECT_THAT(Attach("{}"),
              FailsWith(absl::StatusCode::kNotFound, "not on offer"));
  Start("net: {include: [{name: good0}]}");
  EXPECT_OK(Attach("{}"));
}

TEST_F(LinkSettingsTest, AfterARebootNoOldPathIsBelievedAndTheSpecComesBack) {
  ASSERT_OK(Attach("interface: {name: fast0}"));
  const std::string spec = scratch_.Path("cdi/drawbridge.dra-net-c.json");
  helper_.reset();
  // The link is home, and the path of the old pod's namespace leads to one
  // again.
  pod_.Run("ip link set fast0 netns 1 name good0");
  Shell(absl::StrCat(R"(sed -i 's/"bootId":"/&old/' )",
                     scratch_.Path("state/*/*.json")));
  Start("net: {addressed: [{name: good0}]}");
  EXPECT_FALSE(ReadFile(spec).ok());
  EXPECT_FALSE(runtime_->Call("CreateContainer", PodEvent()).ok());
  ASSERT_OK(Attach("interface: {name: fast0}"));
  EXPECT_OK(ReadFile(spec));
}

TEST_F(LinkSettingsTest, ADumpThatIsInterruptedIsNeverTakenForTheWhole) {
  Shell(
      "for i in $(seq 1000); do echo address add 10.0.$((i / 250)).$((i % "
      "250))/32 dev good0; done | ip -batch -");
  const Process churn({"sh", "-c",
                       "while :; do ip address add 10.9.9.9/32 dev lo; ip "
                       "address delete 10.9.9.9/32 dev lo; done"},
                      "/dev/null");
  NetlinkSocket socket = NetlinkSocket::Open().value();
  int whole = 0;
  for (int round = 0; round < 300; ++round) {
    std::vector<v1::Link> links = {GetLinkByName(&socket, "good0").value()};
    if (absl::IsAborted(FillInAddresses(&socket, &links))) continue;
    ASSERT_EQ(links[0].addresses_size(), 1002);
    ++whole;
  }
  EXPECT_GT(whole, 0);
}

}  // namespace
}  // namespace drawbridge
