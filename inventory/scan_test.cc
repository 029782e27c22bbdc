#include "inventory/scan.h"

#include <net/if_arp.h>

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/addresses.h"
#include "base/sysfs.h"
#include "base/testing/sysfs_tree.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/device.pb.h"
#include "rules/device_parts.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

class ScanTest : public ::testing::Test {
 protected:
  v1::Link& AddLink(const std::string& name, const std::string& kind) {
    v1::Link& link = links_.emplace_back();
    link.set_index(static_cast<int>(links_.size()));
    link.set_name(name);
    link.set_kind(kind);
    link.set_hardware_type(ARPHRD_ETHER);
    return link;
  }

  // `parent` is below sys/devices.
  v1::Link& AddHardware(const std::string& name, const std::string& parent,
                        int port = 0) {
    tree_.AddLink(name, parent, {{"dev_port", absl::StrCat(port)}});
    return AddLink(name, "");
  }

  std::vector<v1::NetDevice> Describe(
      const std::set<int>& uplinks = {},
      std::vector<IpPrefix> node_addresses = {}) const {
    return DescribeDevices({.links = links_,
                            .default_route_links = uplinks,
                            .rdma_is_exclusive = is_exclusive_},
                           {.sysfs = Sysfs(tree_.path()),
                            .node_addresses = std::move(node_addresses)});
  }

  static std::vector<std::string> Offered(
      const std::vector<v1::NetDevice>& devices) {
    std::vector<std::string> names;
    for (const v1::NetDevice& device : devices) {
      if (device.why_link_cannot_move().empty())
        names.push_back(device.link().name());
    }
    return names;
  }

  SysfsTree tree_;
  bool is_exclusive_ = false;
  std::vector<v1::Link> links_;
};

TEST_F(ScanTest, WithholdsAllThatTheUplinkRestsOn) {
  AddHardware("eno1", "pci0000:00/0000:00:01.0").set_master_index(3);
  AddHardware("eno2", "pci0000:00/0000:00:02.0").set_master_index(3);
  AddLink("bond0", "bond");
  AddLink("bond0.7", "vlan").set_lower_index(3);
  AddHardware("fast0", "pci0000:00/0000:00:03.0");
  const std::vector<v1::NetDevice> devices = Describe({4});
  EXPECT_THAT(Offered(devices), ElementsAre("fast0"));
  for (const v1::NetDevice& device : devices)
    EXPECT_EQ(device.why_link_cannot_move(), device.link().name() == "fast0"
                                                 ? ""
                                                 : "the uplink, or part of it");
}

TEST_F(ScanTest, TheLinkWithTheNodesAddressIsAnUplinkWithoutARoute) {
  AddLink("a", "veth").add_addresses("192.0.2.11/24");
  AddLink("b", "veth").add_addresses("192.0.2.12/24");
  EXPECT_THAT(Offered(Describe({}, {*ParseIpAddress("192.0.2.11")})),
              ElementsAre("b"));
}

TEST_F(ScanTest, WithholdsLinksThatAreInUse) {
  AddLink("br0", "bridge");
  AddLink("member", "veth").set_master_index(1);
  AddLink("parent", "veth");
  AddLink("child", "macvlan").set_lower_index(3);
  AddLink("lo", "").set_hardware_type(ARPHRD_LOOPBACK);
  EXPECT_THAT(Offered(Describe()), ElementsAre("child"));
}

TEST_F(ScanTest, KnowsHardwareByWhereItSits) {
  AddHardware("a", "pci0000:00/0000:00:01.0");
  AddHardware("b", "pci0000:00/0000:00:01.0", 1);
  AddHardware("c", "pci0000:00/0000:00:02.0/virtio3");
  AddHardware("d", "pci0000:00/0000:00:14.0/usb1/1-1/1-1:1.0");
  std::vector<std::pair<std::string, bool>> resettable;
  for (const v1::NetDevice& device : Describe())
    resettable.emplace_back(device.id(), device.resettable());
  EXPECT_THAT(resettable, ElementsAre(Pair("link/d", false),
                                      Pair("pci/0000:00:01.0", false),
                                      Pair("pci/0000:00:01.0/port2", false),
                                      Pair("pci/0000:00:02.0", true)));
}

TEST_F(ScanTest, LinksThatNothingTellsApartAreBothListedAndBothStay) {
  AddHardware("a", "pci0000:00/0000:00:01.0");
  AddHardware("b", "pci0000:00/0000:00:01.0");
  const std::vector<v1::NetDevice> devices = Describe();
  ASSERT_EQ(devices.size(), 2U);
  EXPECT_NE(devices[0].id(), devices[1].id());
  EXPECT_THAT(Offered(devices), ElementsAre());
}

TEST_F(ScanTest, InExclusiveModeACardsPortsGoTogether) {
  is_exclusive_ = true;
  tree_.AddRdmaDevice("mlx4_0", "pci0000:00/0000:00:01.0",
                      {"InfiniBand", "InfiniBand"});
  AddHardware("ib0", "pci0000:00/0000:00:01.0").set_kind("ipoib");
  AddHardware("ib1", "pci0000:00/0000:00:01.0", 1).set_kind("ipoib");
  EXPECT_THAT(Offered(Describe()), ElementsAre("ib0"));
  EXPECT_TRUE(CanMoveRdma(Describe().at(0)));
  EXPECT_FALSE(Describe().at(1).has_rdma());
  EXPECT_FALSE(CanMoveRdma(Describe({2}).at(0)));
}

TEST_F(ScanTest, ACardWhoseDriverCannotLetGoIsNeitherMovedNorReset) {
  for (const auto& [number, driver] :
       {std::pair(1, "mlx5_core"), std::pair(2, "hfi1")}) {
    const std::string parent =
        absl::StrCat("pci0000:00/0000:00:0", number, ".0");
    tree_.AddPciFunction(parent);
    tree_.Symlink("sys/devices/" + parent + "/driver", driver);
    tree_.AddRdmaDevice(driver, parent, {"InfiniBand"}, number);
    AddHardware(absl::StrCat("ib", number), parent);
  }
  EXPECT_TRUE(Describe().at(0).resettable());
  EXPECT_FALSE(Describe().at(1).resettable());
  EXPECT_TRUE(HasUsableRdma(Describe().at(1)));
  is_exclusive_ = true;
  EXPECT_TRUE(CanMoveRdma(Describe().at(0)));
  EXPECT_EQ(Describe().at(1).rdma().unusable(), kRdmaCannotMove);
}

TEST_F(ScanTest, AnRdmaDeviceKnowsOfAnAddressOnALinkAboveIt) {
  for (const int number : {1, 2}) {
    const std::string parent =
        absl::StrCat("pci0000:00/0000:00:0", number, ".0");
    tree_.AddRdmaDevice(absl::StrCat("mlx5_", number), parent, {"Ethernet"},
                        number);
    AddHardware(absl::StrCat("ens", number), parent);
  }
  links_[0].set_master_index(3);
  AddLink("bond0", "bond");
  v1::Link& vlan = AddLink("storage", "vlan");
  vlan.set_lower_index(3);
  vlan.add_addresses("192.0.2.1/24");
  std::vector<std::string> addressed;
  for (const v1::NetDevice& device : Describe()) {
    if (device.has_rdma()) addressed.push_back(device.rdma().addressed_link());
  }
  EXPECT_THAT(addressed, ElementsAre("storage", ""));
}

TEST_F(ScanTest, ASwitchsUplinkAndWhatTheKernelPinsStay) {
  auto add_port = [&](const std::string& name, const std::string& parent,
                      const std::string& port_name,
                      const std::string& switch_id) {
    tree_.AddLink(
        name, parent,
        {{"phys_port_name", port_name}, {"phys_switch_id", switch_id}});
    AddLink(name, "");
  };
  add_port("uplink", "pci0000:00/0000:00:01.0", "p0", "aa");
  add_port("representor", "pci0000:00/0000:00:01.0", "pf0vf0", "aa");
  add_port("legacy", "pci0000:00/0000:00:02.0", "p0", "bb");
  AddHardware("pinned", "pci0000:00/0000:00:03.0").set_immovable(true);
  EXPECT_THAT(Offered(Describe()), ElementsAre("legacy"));
}

TEST_F(ScanTest, AnIdIsPrintableWhateverTheName) {
  AddLink("\xff\x1b", "veth");
  EXPECT_EQ(Describe().at(0).id(), "link/\\xff\\x1b");
}

}  // namespace

}  // namespace drawbridge
