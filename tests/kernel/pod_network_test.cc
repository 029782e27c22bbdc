#include <net/if.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdint>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/addresses.h"
#include "base/files.h"
#include "base/status.h"
#include "base/testing/matchers.h"
#include "base/unique_fd.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/net_namespace.h"
#include "proto/helper.pb.h"
#include "tests/kernel/helper_fixture.h"
#include "tests/kernel/process.h"

// What a pod's link says on the wire, and what the wire can do to the pod. The
// neighbour is Linux, with dnsmasq.

namespace drawbridge {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr uint32_t kForEver = UINT32_MAX;
constexpr char kFarMac[] = "02:00:00:00:00:02";

class PodNetworkTest : public HelperFixture {
 protected:
  void SetUp() override {
    Shell(
        absl::StrCat("ip link add good0 up address 02:00:00:00:00:01 type veth "
                     "peer name far0 address ",
                     kFarMac, " netns ", far_.pid()));
    // At home, a router would make it the uplink, which is not offered.
    Shell("echo 0 >/proc/sys/net/ipv6/conf/good0/accept_ra");
    far_.Run(
        "ip link set far0 up; ip address add 198.18.0.2/24 dev far0; ip "
        "address add 2001:db8::2/64 dev far0 nodad");
    // As a dual-stack CNI leaves it.
    pod_.Run(
        R"(ip link add eth0 up type veth peer name cni-side; ip link set cni-side up
      ip address add 10.244.0.5/24 dev eth0; ip route add default via 10.244.0.1
      ip address add fd00:244::5/64 dev eth0 nodad; ip route add default via fd00:244::1)");
    Shell("install $DRAWBRIDGE_CACHE/debian/busybox/usr/bin/busybox " +
          scratch_.Path("udhcpc"));
    Configure("");
  }

  void TearDown() override {
    if (HasFailure())
      std::cerr << ReadValue(scratch_.Path("log")) << "\n"
                << ReadValue(scratch_.Path("server")) << "\n";
    EXPECT_OK(Revoke("c"));
    far_.Run("ip link delete far0");
  }

  void Configure(const std::string& fields) {
    Start(absl::StrCat(
        "net: {addressed: [{name: good0}], notCni: [{name: good0}], ", fields,
        "}"));
  }

  // Ends the earlier grant, and fails as the pod's first container would.
  absl::Status Attach(const std::string& settings) {
    RETURN_IF_ERROR(Revoke("c"));
    RETURN_IF_ERROR(runtime_->Call("StopPodSandbox", PodEvent()).status());
    v1::GrantRequest request = RequestFor("c", "link/good0", settings);
    for (const char* range : {"10.96.0.0/12", "10.244.0.0/16", "fd00:244::/56",
                              "fd00:96::/112", "198.18.5.1/32"})
      request.add_cluster_ranges(range);
    RETURN_IF_ERROR(Grant(request).status());
    RETURN_IF_ERROR(runtime_->Call("RunPodSandbox", PodEvent()).status());
    absl::Status status;
    Eventually([&] {
      status = runtime_->Call("CreateContainer", PodEvent()).status();
      return !absl::StrContains(status.message(), " yet");
    });
    return status;
  }

  void Serve(const std::vector<std::string>& options) {
    std::vector<std::string> command = {"nsenter",
                                        absl::StrCat("--target=", far_.pid()),
                                        "--net",
                                        "dnsmasq",
                                        "--conf-file=/dev/null",
                                        "--port=0",
                                        "--no-ping",
                                        "--leasefile-ro",
                                        "--no-daemon",
                                        "--dhcp-authoritative"};
    command.insert(command.end(), options.begin(), options.end());
    server_.reset();
    server_.emplace(command, scratch_.Write("server", ""));
    ASSERT_TRUE(Eventually([&] {
      return absl::StrContains(ReadValue(scratch_.Path("server")),
                               "dnsmasq-dhcp");
    }));
  }

  // Sends the far end's advertisement of prefixes that are on the link and
  // autonomous, and waits until the pod's kernel has had it.
  void Advertise(const std::vector<std::string>& prefixes,
                 uint32_t seconds = 600, int hop_limit = 255) const {
    nd_router_advert head{};
    head.nd_ra_type = ND_ROUTER_ADVERT;
    std::string message(BytesOf(head));
    for (const IpPrefix& prefix : ParseIpPrefixes(prefixes)) {
      const nd_opt_prefix_info option{
          ND_OPT_PREFIX_INFORMATION,
          4,
          static_cast<uint8_t>(prefix.length),
          ND_OPT_PI_FLAG_ONLINK | ND_OPT_PI_FLAG_AUTO,
          htonl(seconds),
          htonl(seconds == kForEver ? seconds : seconds / 2),
          0,
          FromBytes<in6_addr>(prefix.bytes)};
      absl::StrAppend(&message, BytesOf(option));
    }
    ASSERT_TRUE(Eventually([&] {
      return !far_.Run("ip -6 address show far0 scope link -tentative").empty();
    }));
    const std::string before = Advertisements();
    ASSERT_OK(NetNamespace::Open(absl::StrCat("/proc/", far_.pid(), "/ns/net"))
                  ->Inside([&] {
                    const UniqueFd sender(socket(
                        AF_INET6, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_ICMPV6));
                    setsockopt(sender.get(), IPPROTO_IPV6, IPV6_MULTICAST_HOPS,
                               &hop_limit, sizeof(hop_limit));
                    const sockaddr_in6 all{
                        .sin6_family = AF_INET6,
                        .sin6_addr = FromBytes<in6_addr>(
                            ParseIpAddress("ff02::1").value().bytes),
                        .sin6_scope_id = if_nametoindex("far0")};
                    return sendto(sender.get(), message.data(), message.size(),
                                  0, reinterpret_cast<const sockaddr*>(&all),
                                  sizeof(all)) < 0
                               ? ErrnoStatus("advertise")
                               : absl::OkStatus();
                  }));
    ASSERT_TRUE(Eventually([&] { return Advertisements() != before; }));
  }

  std::string Advertisements() const {
    return pod_.Run(
        "grep Icmp6InRouterAdvertisements /proc/net/dev_snmp6/good0");
  }

  bool PodShows(const std::string& command, const std::string& part) const {
    return Eventually(
        [&] { return absl::StrContains(pod_.Run(command), part); });
  }

  // For each destination, the link that the pod would send by.
  std::string WaysTo(const std::string& destinations) const {
    return pod_.Run(absl::StrCat(
        "for to in ", destinations,
        R"(; do ip route get $to | grep -o "dev [a-z0-9]*" | cut -c5-; done | uniq | xargs echo -n)"));
  }

  bool NeighbourLearns(const std::string& mac, int addresses) const {
    return Eventually([&] {
      return far_.Run(absl::StrCat(
                 "ip neighbour show | grep -v fe80 | grep -c ", mac,
                 " || true")) == absl::StrCat(addresses, "\n");
    });
  }

  const Tenant far_{0};
  std::optional<Process> server_;
};

TEST_F(PodNetworkTest, AnAddressHasItsBroadcastAddressWhereverItComesFrom) {
  ASSERT_OK(
      Attach("interface: {addresses: [198.18.10.10/24, 198.18.11.0/31]}"));
  EXPECT_THAT(pod_.Run("ip address show good0"),
              AllOf(HasSubstr("198.18.10.10/24 brd 198.18.10.255"),
                    HasSubstr("198.18.11.0/31 scope")));
  Serve({"--dhcp-range=198.18.0.100,198.18.0.100"});
  ASSERT_OK(Attach("interface: {dhcp: true}"));
  EXPECT_THAT(pod_.Run("ip address show good0"),
              HasSubstr("198.18.0.100/24 brd 198.18.0.255"));
  ASSERT_OK(Revoke("c"));
  Shell(
      "ip address add 198.18.0.1/24 brd 198.18.0.127 metric 50 dev good0; ip "
      "address add 198.18.9.1 peer 198.18.9.2 dev good0");
  ASSERT_OK(Attach("{}"));
  EXPECT_THAT(pod_.Run("ip address show good0"),
              AllOf(HasSubstr("198.18.0.1/24 metric 50 brd 198.18.0.127"),
                    HasSubstr("198.18.9.1 peer 198.18.9.2/32")));
}

TEST_F(PodNetworkTest, AnAddressThatAnswersFailsTheClaimUntilItHasGone) {
  for (const std::string address : {"2001:db8::2", "198.18.0.2"}) {
    EXPECT_THAT(
        Attach("interface: {addresses: [198.18.0.9/24, '" + address + "/24']}"),
        FailsWith(absl::StatusCode::kUnknown,
                  absl::StrCat("the address ", address,
                               " is already in use by ", kFarMac)));
  }
  far_.Run("ip address delete 198.18.0.2/24 dev far0");
  EXPECT_TRUE(Eventually(
      [&] { return runtime_->Call("CreateContainer", PodEvent()).ok(); }));
  Configure("addressProbeMilliseconds: 0");
  EXPECT_OK(Attach("interface: {addresses: ['2001:db8::2/64']}"));
}

TEST_F(PodNetworkTest,
       WithALateCarrierContainersWaitAWhileAndAConflictIsStillFound) {
  auto refusal = [&] {
    return std::string(
        runtime_->Call("CreateContainer", PodEvent()).status().message());
  };
  far_.Run("ip link set far0 down");
  ASSERT_OK(Grant(RequestFor("c", "link/good0",
                             "interface: {addresses: [198.18.0.2/24]}")));
  ASSERT_OK(runtime_->Call("RunPodSandbox", PodEvent()));
  EXPECT_THAT(refusal(), HasSubstr("has no carrier yet"));
  ASSERT_TRUE(Eventually([&] { return refusal().empty(); }));
  far_.Run("ip link set far0 up");
  EXPECT_TRUE(Eventually(
      [&] { return absl::StrContains(refusal(), "already in use"); }));
  // The pod may be running by now, so its link counts as lost.
  EXPECT_THAT(ReadValue(scratch_.Path("state/grants/net-c.json")),
              HasSubstr("isUnavailable"));
}

TEST_F(PodNetworkTest, NeighboursLearnOfEachNewMacAlsoWhenTheCarrierIsLate) {
  // Behind a switch, a neighbour keeps what it knows while our port is down.
  far_.Run(
      R"(ip address flush dev far0; ip link add switch up type bridge; ip link add stays up master switch type veth peer name other; ip link set other up
    ip link set far0 down master switch; ip address add 198.18.0.2/24 dev switch; ip address add 2001:db8::2/64 dev switch nodad
    for address in 198.18.0.1 2001:db8::1; do ip neighbour add $address lladdr 02:00:00:00:00:99 nud stale dev switch; done)");
  Shell(
      "ip address add 198.18.0.1/24 dev good0; ip address add 2001:db8::1/64 "
      "dev good0 nodad");
  ASSERT_TRUE(Eventually(
      [&] { return Device("link/good0").link().addresses_size() == 2; }));
  ASSERT_OK(Attach("interface: {hardwareAddr: '02:00:00:00:00:0a'}"));
  EXPECT_TRUE(NeighbourLearns("02:00:00:00:00:99", 2));
  far_.Run("ip link set far0 up");
  EXPECT_TRUE(NeighbourLearns("02:00:00:00:00:0a", 2));
  pod_.Run("ip link set good0 address 02:00:00:00:00:0b");
  EXPECT_TRUE(NeighbourLearns("02:00:00:00:00:0b", 2));
  ASSERT_OK(Revoke("c"));
  EXPECT_TRUE(NeighbourLearns("02:00:00:00:00:01", 2));
}

constexpr char kCluster[] =
    "10.96.0.1 10.96.0.10 10.244.0.9 10.244.7.7 203.0.113.1";

TEST_F(PodNetworkTest, NoRouteFromDhcpTakesThePodsWayOut) {
  for (const char* routes :
       {"0.0.0.0/0", "0.0.0.0/1,198.18.0.2,128.0.0.0/1", "10.0.0.0/8",
        "10.96.0.10/32", "10.244.0.0/25", "10.244.0.0/24"}) {
    Serve({"--dhcp-range=198.18.0.100,198.18.0.100",
           absl::StrCat("--dhcp-option=121,198.19.7.0/24,198.18.0.2,", routes,
                        ",198.18.0.2")});
    ASSERT_OK(Attach("interface: {dhcp: true}"));
    EXPECT_EQ(WaysTo(absl::StrCat(kCluster, " 198.19.7.1")), "eth0 good0")
        << routes;
    EXPECT_EQ(WaysTo("10.1.1.1"),
              routes == std::string("10.0.0.0/8") ? "good0" : "eth0")
        << routes;
    pod_.Run(
        "ip route flush root 10.96.0.0/12; ip route flush exact 10.244.0.0/16");
  }
}

TEST_F(PodNetworkTest, AClaimCanAskForTheServersDefaultRoute) {
  for (const char* option : {"--dhcp-option=121,0.0.0.0/0,198.18.0.2",
                             "--dhcp-option=3,198.18.0.2"}) {
    Serve({"--dhcp-range=198.18.0.100,198.18.0.100", option});
    ASSERT_OK(Attach("interface: {dhcp: true}"));
    EXPECT_EQ(WaysTo("203.0.113.1"), "eth0") << option;
    ASSERT_OK(Attach("interface: {dhcp: true, acceptDefaultRoute: true}"));
    EXPECT_EQ(WaysTo("203.0.113.1"), "good0") << option;
  }
}

TEST_F(PodNetworkTest, NoLeasedAddressOrMaskTakesThePodsWayOut) {
  far_.Run("ip address flush dev far0; ip address add 10.0.0.2/8 dev far0");
  Serve({"--dhcp-range=10.0.0.100,10.0.0.100,255.0.0.0"});
  ASSERT_OK(Attach("interface: {dhcp: true}"));
  EXPECT_EQ(WaysTo(absl::StrCat(kCluster, " 10.0.0.2")), "eth0 good0");
  Serve({"--dhcp-range=10.96.0.10,10.96.0.10,255.0.0.0"});
  EXPECT_THAT(Attach("interface: {dhcp: true}"),
              FailsWith(absl::StatusCode::kUnknown,
                        "which is in the cluster's own range 10.96.0.0/12"));
}

TEST_F(PodNetworkTest, ARouterGivesAnAddressOrAWayOutOnlyOnRequest) {
  Serve({"--enable-ra", "--dhcp-range=2001:db8::,ra-only",
         "--ra-param=far0,high,4"});
  auto has_address = [&] {
    return !pod_.Run("ip -6 address show good0 scope global").empty();
  };
  ASSERT_OK(Attach("interface: {addresses: [198.18.0.9/24]}"));
  const std::string before = Advertisements();
  ASSERT_TRUE(Eventually([&] { return Advertisements() != before; }));
  EXPECT_FALSE(has_address());
  EXPECT_THAT(pod_.Run("ip -6 route get 2001:db8:9::1"),
              HasSubstr("dev eth0 src fd00:244::5"));

  ASSERT_OK(Attach("interface: {addressing: SLAAC}"));
  EXPECT_TRUE(has_address());
  EXPECT_EQ(WaysTo("2001:db8:9::1 2001:db8::2"), "eth0 good0");
  EXPECT_THAT(pod_.Run("ip -6 route get 2001:db8:9::1"),
              HasSubstr("src fd00:244::5"));
  ASSERT_OK(Attach("interface: {addressing: SLAAC, acceptDefaultRoute: true}"));
  EXPECT_TRUE(Eventually([&] { return WaysTo("2001:db8:9::1") == "good0"; }));
}

TEST_F(PodNetworkTest, NoPrefixOfARouterTakesThePodsWayOutEvenForAMoment) {
  constexpr char kOurs[] =
      "2001:db8:9::1 fd00:244::7 fd00:244:0:7::7 fd00:96::10";
  ASSERT_OK(Attach("interface: {addressing: Unnumbered}"));
  helper_->Signal(SIGSTOP);
  Advertise({"2000::/3", "fd00:244::/64", "fd00:244::/80", "fd00:244:0:7::/64",
             "fd00::/8", "2000::/7", "2001::/16", "2001:db8:1::/64"});
  EXPECT_EQ(WaysTo(kOurs), "eth0");
  helper_->Signal(SIGCONT);
  EXPECT_TRUE(
      Eventually([&] { return WaysTo("2001:db8:1::2 fd11::1") == "good0"; }));
  // Once a later one has been applied, so has all of the first.
  Advertise({"2001:db8:2::/64"});
  ASSERT_TRUE(PodShows("ip address show good0", "2001:db8:2:"));
  EXPECT_EQ(WaysTo(kOurs), "eth0");
  EXPECT_THAT(
      pod_.Run("ip address show good0"),
      AllOf(HasSubstr("2001:db8:1::ff:fe00:1/64"), Not(HasSubstr("fd00:244"))));
}

TEST_F(PodNetworkTest, ARoutersPrefixLastsAsLongAsItSaysAlsoAcrossARestart) {
  ASSERT_OK(Attach("interface: {addressing: Unnumbered}"));
  Advertise({"2001:db8:7::/64"}, 600, /*hop_limit=*/254);
  Advertise({"2001:db8:1::/64"});
  ASSERT_TRUE(PodShows("ip address show good0", "sec preferred_lft 29"));
  EXPECT_THAT(pod_.Run("ip address show good0; ip -6 route"),
              Not(HasSubstr("2001:db8:7:")));
  // As a second link on that wire would have it.
  pod_.Run("ip route add 2001:db8:1::/64 dev cni-side metric 257 proto static");
  *running_.add_pods() = PodEvent().pod();
  Configure("");
  Advertise({"2001:db8:1::/64"}, 8000);
  ASSERT_TRUE(PodShows("ip address show good0", "valid_lft 799"));
  EXPECT_THAT(pod_.Run("ip -6 route show 2001:db8:1::/64 dev good0"),
              ::testing::MatchesRegex("[^\n]* metric 256 expires 79[^\n]*\n"));
  pod_.Run("ip route delete 2001:db8:1::/64 dev cni-side");
  Advertise({"2001:db8:1::/64"}, kForEver);
  ASSERT_TRUE(PodShows("ip address show good0", "valid_lft 172"));
  // Its route ends, and the address stays for the connections that use it.
  Advertise({"2001:db8:1::/64"}, 0);
  EXPECT_TRUE(Eventually([&] { return WaysTo("2001:db8:1::2") == "eth0"; }));
  EXPECT_TRUE(PodShows("ip -6 address show good0 deprecated", "valid_lft 71"));
}

TEST_F(PodNetworkTest, ARoutersAddressIsProbedForAndMissedWhenItHasGone) {
  Serve({"--enable-ra", "--dhcp-range=2001:db8::,ra-only"});
  ASSERT_OK(Attach(
      "interface: {addressing: SLAAC, addresses: ['2001:db8:5::9/64']}"));
  server_.reset();
  auto grant = [&] {
    return ReadValue(scratch_.Path("state/grants/net-c.json"));
  };
  far_.Run("ip address add 2001:db8:1::ff:fe00:1/64 dev far0 nodad");
  Advertise({"2001:db8:1::/64", "2001:db8:2::/64"});
  ASSERT_TRUE(Eventually(
      [&] { return absl::StrContains(grant(), "2001:db8:2::ff:fe00:1"); }));
  EXPECT_THAT(grant(), AllOf(Not(HasSubstr("2001:db8:1:")),
                             Not(HasSubstr("lacksLease"))));
  EXPECT_THAT(pod_.Run("ip address show good0 -tentative"),
              Not(HasSubstr("2001:db8:1:")));
  pod_.Run("ip -6 address flush dev good0 scope global dynamic");
  EXPECT_TRUE(
      Eventually([&] { return absl::StrContains(grant(), "lacksLease"); }));
}

TEST_F(PodNetworkTest, ALinkTakesSixteenPrefixes) {
  ASSERT_OK(Attach("interface: {addressing: Unnumbered}"));
  std::vector<std::string> prefixes;
  // Those that are refused take no place.
  for (int length = 3; length < 20; ++length)
    prefixes.push_back(absl::StrCat("2000::/", length));
  for (int i = 10; i < 35; ++i)
    prefixes.push_back(absl::StrCat("2001:db8:", i, "::/64"));
  Advertise(prefixes);
  ASSERT_TRUE(PodShows("ip address show good0", "2001:db8:25:"));
  Advertise({"2001:db8:99::/64", "2001:db8:10::/64"}, 8000);
  ASSERT_TRUE(PodShows("ip address show good0", "valid_lft 799"));
  EXPECT_EQ(pod_.Run("ip -6 -o address show good0 scope global | wc -l"),
            "16\n");
}

TEST_F(PodNetworkTest, ALinkKeepsAnAddressOfItsNodeButNoneOfTheClustersRanges) {
  Shell("ip address add 198.18.5.1/24 dev good0");
  ASSERT_TRUE(Eventually(
      [&] { return Device("link/good0").link().addresses_size() == 1; }));
  ASSERT_OK(Attach("{}"));
  EXPECT_EQ(WaysTo("198.18.5.2"), "good0");
  ASSERT_OK(Revoke("c"));
  Shell("ip address add 10.244.9.1/24 dev good0");
  EXPECT_THAT(
      Attach("{}"),
      FailsWith(
          absl::StatusCode::kUnknown,
          "10.244.9.1, which is in the cluster's own range 10.244.0.0/16"));
  ASSERT_OK(Attach("interface: {addresses: [10.244.9.1/24]}"));
  EXPECT_EQ(WaysTo("10.244.9.2"), "good0");
}

constexpr char kDefaults[] = R"(
interface: {addresses: [198.18.0.9/24, '2001:db8::9/64']}
routes: [{destination: 0.0.0.0/0, gateway: 198.18.0.2}, {destination: '::/0', gateway: '2001:db8::2'}]
rules: [{table: 100}])";
constexpr char kAnywhere[] = "203.0.113.1 $(seq -f 2001:db8:%g::1 40)";

TEST_F(PodNetworkTest,
       AClaimsDefaultRoutesTakeEverythingWhateverThePodsDefaults) {
  pod_.Run("echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6");
  ASSERT_OK(Attach(kDefaults));
  EXPECT_EQ(WaysTo(kAnywhere), "good0");
  EXPECT_THAT(pod_.Run("ip link set good0 down; ip link set good0 up; ip "
                       "address show good0"),
              HasSubstr("2001:db8::9/64"));
  ASSERT_OK(Revoke("c"));
  EXPECT_EQ(WaysTo(kAnywhere), "eth0");
}

TEST_F(PodNetworkTest,
       WithDraNetsRoutingTheCnisDefaultStaysAndARuleComesFirst) {
  Configure("dranetRouting: true");
  ASSERT_OK(Attach(kDefaults));
  EXPECT_EQ(WaysTo(kAnywhere), "eth0");
  EXPECT_EQ(
      pod_.Run("(ip rule show table 100; ip -6 rule show table 100) | xargs"),
      "0: from all lookup 100\n");
}

TEST_F(PodNetworkTest,
       WhatALinkHadAtHomeTakesNothingFromTheCniAndUnnumberedKeepsNone) {
  Shell(
      "ip address add 198.18.0.1/24 dev good0; for to in 10.0.0.0/8 "
      "10.244.0.0/24 10.96.0.0/16; do ip route add $to via 198.18.0.2; done");
  Shell(
      R"(ip route add 10.0.0.0/8 via 198.18.0.2 table 100; ip route add 198.0.0.0/8 via 198.18.0.2 table 100
    for match in "to 10.96.0.0/24" "from all" "to 198.19.0.0/16" "from 198.18.0.1"; do ip rule add $match table 100; done)");
  ASSERT_OK(Attach("{}"));
  Shell("ip rule flush table 100");
  EXPECT_EQ(WaysTo(absl::StrCat(kCluster, " 10.1.1.1 198.19.0.1")),
            "eth0 good0");
  EXPECT_THAT(pod_.Run("ip rule"), HasSubstr("from 198.18.0.1 lookup 100"));
  ASSERT_OK(Attach("interface: {addressing: Unnumbered}"));
  EXPECT_THAT(pod_.Run("ip address show good0 up"),
              AllOf(HasSubstr("good0"), Not(HasSubstr("inet "))));
}

TEST_F(PodNetworkTest, WithoutARouterASlaacLinkHoldsItsContainersBack) {
  EXPECT_THAT(
      Attach("interface: {addressing: SLAAC}"),
      FailsWith(absl::StatusCode::kUnknown, "no router has given an address"));
}

}  // namespace
}  // namespace drawbridge
