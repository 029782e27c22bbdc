// Discovery from end to end, on trees of hardware that no test machine has.
#include "unprivileged-agent/cli/captured_facts.h"

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/sysfs.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "base/testing/sysfs_tree.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "inventory/node_rules.h"
#include "inventory/scan.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "settings/node_config.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/pci.h"
#include "unprivileged-agent/devices/publishing.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/net/net_family.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kCard[] = "pci0000:80/0000:80:02.0/0000:82:00.0";

class CapturedTreeTest : public ::testing::Test {
 protected:
  void SetUp() override {
    tree_.AddPciFunction(
        kCard,
        {{"vendor", "0x15B3"}, {"device", "0x1003"}, {"numa_node", "1"}});
  }

  // Each published device's attributes, without their domains, by its name.
  Json Published(const std::string& config_text = "") const {
    const v1::NetConfig config =
        ParseNodeConfig(config_text, "", "node")->net();
    const Sysfs sysfs(tree_.path());
    DeviceNames names;
    v1::Inventory list;
    *list.mutable_net() =
        NodeInventory(DescribeDevices(ReadCapturedFacts(tree_.path()).value(),
                                      {.sysfs = sysfs}),
                      {}, config, nullptr);
    Json published = Json::object();
    for (const Json& device : SliceDevices(
             NamedOffers(NetFamily(config, sysfs), list, &names), "d")) {
      for (const auto& attribute : device["attributes"].items())
        published[TextAt(device, "name")]
                 [attribute.key().substr(attribute.key().find('/') + 1)] =
                     attribute.value().front();
    }
    return published;
  }

  // "NAME LINK RDMA-DEVICE", with "-" for a part that it lacks.
  std::vector<std::string> Summary(const std::string& config = "") const {
    const Json published = Published(config);
    std::vector<std::string> lines;
    for (const auto& device : published.items())
      lines.push_back(absl::StrCat(device.key(), " ",
                                   device.value().value("ifName", "-"), " ",
                                   device.value().value("rdmaDevice", "-")));
    return lines;
  }

  SysfsTree tree_;
};

TEST_F(CapturedTreeTest, ANativeInfinibandCardKeepsItsNameWhenItsLinkAppears) {
  tree_.AddRdmaDevice("mlx4_0", kCard, {"InfiniBand"});
  tree_.Symlink(absl::StrCat("sys/devices/", kCard, "/driver"),
                "../../drivers/mlx4_core");
  tree_.Symlink("sys/class/infiniband/scif0", "dangles");
  Json card = Published()["pci-0000-82-00-0"];
  card.erase("pciVendor");
  card.erase("pciDevice");
  EXPECT_EQ(
      card,
      Json::parse(
          R"({"type": "infiniband", "rdma": true, "rdmaDevice": "mlx4_0", "rdmaPort": 1, "verbsOnly": true,
      "linkLayer": "InfiniBand", "portState": "active", "rateGbps": 100, "nodeGuid": "0002:c903:0000:0001", "origin": "node",
      "pciVendorID": "15b3", "pciDeviceID": "1003", "kernelDriver": "mlx4_core", "pciAddress": "0000:82:00.0", "pciBusID": "0000:82:00.0",
      "pcieRoot": "pci0000:80", "numaNode": 1, "sriov": false, "virtual": false})"));

  tree_.AddLink("ib0", kCard, {{"type", "32"}});
  EXPECT_THAT(Summary(), ElementsAre("pci-0000-82-00-0 ib0 mlx4_0"));
  EXPECT_EQ(Published()["pci-0000-82-00-0"]["type"], "ipoib");
}

TEST_F(CapturedTreeTest, EachPortOfAFunctionIsADevice) {
  tree_.AddRdmaDevice("mlx4_0", kCard, {"InfiniBand", "Ethernet"});
  tree_.AddLink("ib0", kCard, {{"type", "32"}, {"dev_port", "0"}});
  tree_.AddLink("eth2", kCard, {{"type", "1"}, {"dev_port", "1"}});
  EXPECT_THAT(Summary(), ElementsAre("pci-0000-82-00-0 ib0 mlx4_0",
                                     "pci-0000-82-00-0-port2 eth2 mlx4_0"));
  EXPECT_EQ(Published()["pci-0000-82-00-0-port2"]["linkLayer"], "Ethernet");
}

TEST_F(CapturedTreeTest, AFunctionsOnlyLinkJoinsItsOnlyPortWhateverItsNumber) {
  tree_.AddRdmaDevice("bnxt_re1", kCard, {"Ethernet"});
  tree_.AddLink("eth1", kCard, {{"dev_port", "1"}});
  EXPECT_THAT(Summary(), ElementsAre("pci-0000-82-00-0 eth1 bnxt_re1"));
}

TEST_F(CapturedTreeTest, ASubfunctionIsADeviceOfItsOwnWithItsCardsTopology) {
  tree_.AddRdmaDevice("sf0", absl::StrCat(kCard, "/mlx5_core.sf.2"),
                      {"Ethernet"});
  const Json device = Published()["sf0"];
  EXPECT_EQ(device["numaNode"], 1);
  EXPECT_FALSE(device.contains("pciBusID"));
}

TEST_F(CapturedTreeTest, PortsThatDifferOnlyByNameAreDevicesToo) {
  tree_.AddLink("a", kCard, {{"phys_port_name", "p0"}});
  tree_.AddLink("b", kCard, {{"phys_port_name", "p1"}});
  EXPECT_THAT(Summary(),
              ElementsAre("pci-0000-82-00-0 a -", "pci-0000-82-00-0-p1 b -"));
}

TEST_F(CapturedTreeTest, AnIpoibChildIsALinkOfItsOwnAndKeepsItsParentHere) {
  tree_.AddRdmaDevice("mlx5_0", kCard, {"InfiniBand"});
  tree_.AddLink("ib0", kCard, {{"type", "32"}});
  tree_.AddLink("ib0.8001", kCard, {{"type", "32"}, {"parent", "ib0"}});
  EXPECT_THAT(Summary(), ElementsAre("net-nfrdalrygaydc ib0.8001 -",
                                     "pci-0000-82-00-0 - mlx5_0"));
}

TEST_F(CapturedTreeTest, RepresentorsAreNeverTakenForTheFunction) {
  tree_.AddRdmaDevice("mlx5_0", kCard, std::vector<std::string>(3, "Ethernet"));
  tree_.AddLink("a-rep", kCard, {{"phys_port_name", "pf0vf0"}});
  tree_.AddLink("uplink", kCard, {{"phys_port_name", "p0"}});
  tree_.AddLink("z-rep", kCard, {{"phys_port_name", "c1pf0sf4"}});
  EXPECT_THAT(Summary(), ElementsAre("pci-0000-82-00-0 uplink mlx5_0"));
}

TEST_F(CapturedTreeTest, ABondMemberAndTheUplinkStayButTheirVerbsAreOffered) {
  tree_.AddRdmaDevice("mlx5_bond_0", kCard, {"Ethernet"});
  tree_.AddLink("member0", kCard);
  tree_.AddLink("member1", "pci0000:80/0000:82:00.1");
  tree_.AddLink("bond0", "virtual", {{"uevent", "DEVTYPE=bond"}});
  for (const char* name : {"member0", "member1"})
    tree_.Symlink(absl::StrCat("sys/class/net/", name, "/master"), "../bond0");
  tree_.AddRdmaDevice("irdma0", "pci0000:00/0000:03:00.0", {"Ethernet"}, 1);
  tree_.AddLink("eno1", "pci0000:00/0000:03:00.0");
  tree_.Write("proc/net/route",
              "Iface\tDestination\neno1\t00000000\t010200C0\t0003\t0\t0\t0\t000"
              "00000\t0\t0\t0\n");
  EXPECT_THAT(Summary(), ElementsAre("pci-0000-03-00-0 - irdma0",
                                     "pci-0000-82-00-0 - mlx5_bond_0"));
}

TEST_F(CapturedTreeTest, ABondsChildrenHaveItsMembersRdmaDeviceAndTopology) {
  const std::string member = "pci0000:80/0000:85:00.0";
  tree_.AddPciFunction(member, {{"numa_node", "1"}});
  tree_.AddRdmaDevice("mlx5_bond_0", member, {"Ethernet"});
  tree_.AddLink("member0", member, {{"type", "1"}});
  tree_.Symlink("sys/devices/" + member + "/net/member0/master", "../bond7");
  tree_.AddLink("bond7", "virtual",
                {{"type", "1"}, {"uevent", "DEVTYPE=bond"}});
  EXPECT_FALSE(Published().contains("bond7"));
  const Json child = Published(R"(net:
    children: [{devices: [{name: bond7}], type: macvlan, count: 2}]
    attributes: [{devices: [{name: bond7}], values: {example.org/fabric: east}}])")
      ["bond7-child2"];
  EXPECT_EQ(
      absl::StrCat(TextAt(child, "type"), " ", TextAt(child, "rdmaDevice"), " ",
                   TextAt(child, "pcieRoot"), " ", NumberAt(child, "numaNode"),
                   " ", TextAt(child, "fabric")),
      "macvlan mlx5_bond_0 pci0000:80 1 east");
}

TEST_F(CapturedTreeTest, AFunctionWithoutADriverIsNotPublished) {
  tree_.AddPciFunction("pci0000:80/0000:86:00.0");
  EXPECT_FALSE(Published().contains("pci-0000-86-00-0"));
}

TEST_F(CapturedTreeTest, FindsRdmaDevicesOfEveryOtherShape) {
  tree_.AddRdmaDevice("efa_0", kCard, {"Unknown"});
  tree_.AddRdmaDevice("second_0", kCard, {"Ethernet"}, 1);
  tree_.AddRdmaDevice("hns_0", "platform/hns", {"Ethernet"}, 2);
  tree_.AddLink("hns", "platform/hns");
  tree_.AddRdmaDevice("rxe0", "virtual", {"Ethernet"}, 3);
  tree_.AddLink("eth1", "pci0000:00/0000:03:00.0");
  tree_.Write("sys/class/infiniband/rxe0/parent", "eth1\n");
  EXPECT_THAT(Summary(),
              ElementsAre("pci-0000-82-00-0 - efa_0", HasSubstr(" - second_0"),
                          "rdma-nbxhgxzq hns hns_0", "rxe0 - rxe0"));
  EXPECT_FALSE(Published()["pci-0000-82-00-0"].contains("linkLayer"));
  EXPECT_FALSE(Published()["rxe0"].contains("numaNode"));
}

TEST_F(CapturedTreeTest, AVirtualFunctionNamesItsParent) {
  tree_.Write(absl::StrCat("sys/devices/", kCard, "/sriov_totalvfs"), "8");
  tree_.Write(absl::StrCat("sys/devices/", kCard, "/sriov_numvfs"), "1");
  tree_.AddLink("pf", kCard);
  tree_.AddRdmaDevice("mlx5_0", kCard, {"Ethernet"});
  tree_.AddPciFunction("pci0000:80/0000:82:00.2");
  tree_.Symlink("sys/devices/pci0000:80/0000:82:00.2/physfn",
                "../0000:82:00.0");
  tree_.AddLink("vf", "pci0000:80/0000:82:00.2");
  const Json published = Published();
  EXPECT_EQ(published["pci-0000-82-00-0"]["sriovVfs"], 1);
  EXPECT_EQ(published["pci-0000-82-00-0"]["verbsOnly"], true);
  EXPECT_EQ(published["pci-0000-82-00-2"]["pfPciAddress"], "0000:82:00.0");
  EXPECT_EQ(published["pci-0000-82-00-2"]["isSriovVf"], true);

  tree_.Write("proc/net/route", "vf 00000000 010200C0 0003 0 0 0 00000000");
  EXPECT_THAT(Summary(), ElementsAre("pci-0000-82-00-0 - mlx5_0"));
}

TEST_F(CapturedTreeTest, ASharedCardIsNumberedSlots) {
  tree_.AddRdmaDevice("mlx5_0", kCard, {"InfiniBand"});
  EXPECT_THAT(
      Summary("net: {shares: [{devices: [{rdmaDevice: '*'}], count: 2}]}"),
      ElementsAre("pci-0000-82-00-0-share1 - mlx5_0",
                  "pci-0000-82-00-0-share2 - mlx5_0"));
}

TEST(ReadCapturedFacts, RefusesAFolderThatIsNoTree) {
  EXPECT_THAT(ReadCapturedFacts("/nowhere"),
              FailsWith(absl::StatusCode::kNotFound, "holds no sys/"));
}

TEST(PciNames, LooksOnlyUnderTheVendor) {
  ScratchDirectory scratch;
  const PciNames names(
      {"/absent",
       scratch.Write(
           "pci.ids",
           "1111  One\n\t0002  Other's\n15b3  Two\n# note\n\t0001  "
           "First\n\t\t15b3 0002  Sub\n2222  Three\n\t0002  Later\n")});
  EXPECT_EQ(names.Find("15b3", "0001").device, "First");
  EXPECT_EQ(names.Find("15b3", "0002").vendor, "Two");
  EXPECT_EQ(names.Find("15b3", "0002").device, "");
}

}  // namespace

}  // namespace drawbridge
