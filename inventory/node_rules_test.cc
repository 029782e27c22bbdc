#include "inventory/node_rules.h"

#include <string>
#include <vector>

#include "base/sysfs.h"
#include "base/testing/scratch_directory.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "inventory/device_nodes.h"
#include "inventory/link_devices.h"
#include "proto/device.pb.h"
#include "rules/children.h"
#include "rules/device_parts.h"
#include "settings/testing/node_config_of.h"

namespace drawbridge {
namespace {

using ::testing::HasSubstr;

v1::NetDevice Virtual(const std::string& name, const std::string& kind,
                      bool leads_elsewhere = false) {
  v1::NetDevice device;
  device.set_id("link/" + name);
  device.mutable_link()->set_name(name);
  device.mutable_link()->set_kind(kind);
  device.mutable_link()->set_leads_elsewhere(leads_elsewhere);
  return device;
}

// A card's port, with a link of `kind` unless that is "none".
v1::NetDevice Card(const std::string& kind) {
  v1::NetDevice device = Virtual("ib0", kind);
  if (kind == "none") device.clear_link();
  device.set_id("pci/0000:82:00.0");
  device.set_hardware_path("devices/pci0000:80/0000:82:00.0#");
  device.mutable_rdma()->set_name("mlx5_0");
  device.mutable_rdma()->set_verbs_node("uverbs0");
  return device;
}

v1::NetDeviceList Inventory(const std::vector<v1::NetDevice>& own,
                            const std::vector<v1::NetDevice>& from_host,
                            const std::string& config = "",
                            const DeviceNodes* nodes = nullptr) {
  return NodeInventory(own, from_host, NodeConfigOf(config).net(), nodes);
}

v1::NetDevice Ruled(const v1::NetDevice& device,
                    const std::string& config = "") {
  return Inventory({device}, {}, config).devices(0);
}

bool IsOffered(const v1::NetDevice& device, const std::string& config = "") {
  return Ruled(device, config).withheld().empty();
}

TEST(NodeRules, PublishesOnlyWhatIsIncluded) {
  v1::NetDevice card = Card("ipoib");
  card.set_pci_id("15b3:101b");
  card.set_driver("mlx5_core");
  card.mutable_rdma()->set_link_layer("InfiniBand");
  for (const std::string selector :
       {"pciId: '15B3:*'", "driver: mlx5_core", "linkLayer: infiniband",
        "type: ipoib", "name: ib0"}) {
    EXPECT_TRUE(IsOffered(card, "net: {include: [{" + selector + "}]}"))
        << selector;
    EXPECT_FALSE(IsOffered(Virtual("x0", "dummy"),
                           "net: {include: [{" + selector + "}]}"))
        << selector;
  }
}

TEST(NodeRules, OffersOnlyTheChildrenThatTheHostLends) {
  v1::NetDevice link = Virtual("trunk", "bond");
  link.set_origin(v1::NetDevice::HOST);
  link.mutable_link()->set_hardware_type(1);
  link.set_why_link_cannot_move("the uplink");
  auto ruled = [&](const std::string& rule) {
    return Ruled(link,
                 "net: {children: [{devices: [{name: trunk}], " + rule + "}]}");
  };
  EXPECT_THAT(ruled("type: macvlan, count: 8").withheld(),
              HasSubstr("lends no such children"));
  v1::ChildTerms* terms = link.add_child_terms();
  for (const char* type : {"macvlan", "vlan", "ipoib"}) terms->add_types(type);
  terms->add_vlan_ids("101-199");
  terms->add_p_keys(0x0001);
  link.set_max_children(0);
  EXPECT_NE(ruled("type: macvlan, count: 8").withheld(), "");
  link.set_max_children(3);
  EXPECT_EQ(ruled("type: macvlan, count: 8").shares(), 8);
  EXPECT_EQ(ChildOf(ruled("type: vlan, vlanIds: [7, 100-102]"), 2).vlan_id(),
            102);
  EXPECT_THAT(ruled("type: ipoib, count: 1, pKey: 0X8001").withheld(),
              HasSubstr("no ipoib children"));
  link.mutable_link()->set_hardware_type(32);
  EXPECT_EQ(ruled("type: ipoib, count: 1, pKey: 0X8001").withheld(), "");
  EXPECT_THAT(ruled("type: ipoib, count: 1, pKey: 0x8002").withheld(),
              HasSubstr("lends no such children"));
}

TEST(NodeRules, KeepsTheCnisLinks) {
  for (const v1::NetDevice& device :
       {Virtual("x1234", "veth", true), Virtual("cali12ab", "veth"),
        Virtual("flannel.1", "vxlan"), Virtual("kube-ipvs0", "dummy"),
        Virtual("wg0", "wireguard")}) {
    EXPECT_FALSE(IsOffered(device)) << device.link().name();
    EXPECT_TRUE(IsOffered(device, "net: {notCni: [{name: '*'}]}"))
        << device.link().name();
  }
  EXPECT_TRUE(IsOffered(Virtual("mv0", "macvlan", true)));
  EXPECT_TRUE(IsOffered(Virtual("test0", "veth")));
}

TEST(NodeRules, AHostsLinkIsNotThisNodesCnis) {
  v1::NetDevice device = Virtual("veth0", "veth", true);
  device.set_origin(v1::NetDevice::HOST);
  EXPECT_TRUE(IsOffered(device));
  EXPECT_FALSE(IsOffered(device, "net: {exclude: [{name: 'veth*'}]}"));
  EXPECT_FALSE(IsOffered(device, "net: {enabled: false}"));
}

TEST(NodeRules, NothingBringsBackTheUplinkButItsRdmaIsOffered) {
  v1::NetDevice device = Virtual("eth0", "veth", true);
  MarkAsUplink(&device);
  EXPECT_FALSE(IsOffered(device, "net: {notCni: [{name: eth0}]}"));
  v1::NetDevice card = Card("");
  MarkAsUplink(&card);
  EXPECT_TRUE(IsOffered(card));
  EXPECT_FALSE(CanMoveLink(Ruled(card)));
}

TEST(NodeRules, WhatTheNodeAndTheHostBothSeeIsOneDevice) {
  v1::NetDevice own = Card("none");
  own.mutable_rdma()->set_port_state("DOWN");
  v1::NetDevice hosts = Card("");
  hosts.set_origin(v1::NetDevice::HOST);
  const v1::NetDeviceList list = Inventory({own}, {hosts});
  ASSERT_EQ(list.devices_size(), 1);
  EXPECT_TRUE(CanMoveLink(list.devices(0)));
  EXPECT_EQ(list.devices(0).origin(), v1::NetDevice::HOST);
  EXPECT_EQ(list.devices(0).rdma().port_state(), "DOWN");
}

TEST(NodeRules, AnIpoibLinkWithAnAddressStaysUnlessTheOperatorSaysOtherwise) {
  const std::string move_it = "net: {rdma: {moveAddressedIpoib: true}}";
  v1::NetDevice card = Card("ipoib");
  EXPECT_TRUE(CanMoveLink(Ruled(card)));
  card.mutable_link()->add_addresses("192.0.2.1/24");
  EXPECT_TRUE(IsOffered(card));
  EXPECT_FALSE(CanMoveLink(Ruled(card)));
  EXPECT_TRUE(CanMoveLink(Ruled(card, move_it)));
  card.mutable_rdma()->set_exclusive(true);
  EXPECT_THAT(Ruled(card).withheld(), HasSubstr("would destroy an IPoIB link"));
  EXPECT_TRUE(IsOffered(card, move_it));
}

TEST(NodeRules, ItsOwnAddressedLinksAreOfferedOnlyWhereSelected) {
  v1::NetDevice link = Virtual("eno1", "dummy");
  link.mutable_link()->add_addresses("192.0.2.1/24");
  for (const char* config : {"", "net: {include: [{name: 'eno*'}]}",
                             "net: {addressed: [{name: eno2}]}",
                             "net: {rdma: {moveAddressedIpoib: true}}"})
    EXPECT_THAT(Ruled(link, config).withheld(), HasSubstr("net.addressed"))
        << config;
  EXPECT_TRUE(IsOffered(link, "net: {addressed: [{name: 'eno*'}]}"));
  EXPECT_TRUE(IsOffered(link, "net: {include: [{name: eno1}]}"));
  link.set_origin(v1::NetDevice::HOST);
  EXPECT_TRUE(IsOffered(link));
}

TEST(NodeRules, ACardThatTheKernelUsesGivesOnlySharedVerbs) {
  v1::NetDevice card = Card("");
  card.mutable_rdma()->set_kernel_user("nvme_rdma");
  EXPECT_TRUE(IsOffered(card));
  EXPECT_FALSE(CanMoveLink(Ruled(card)));
  card.mutable_rdma()->set_exclusive(true);
  EXPECT_THAT(Ruled(card).withheld(),
              HasSubstr("the kernel's nvme_rdma uses it"));
  EXPECT_TRUE(
      CanMoveLink(Ruled(card, "net: {addressed: [{rdmaDevice: mlx5_0}]}")));
}

TEST(NodeRules, VerbsOnlyAndSharingKeepTheLink) {
  EXPECT_FALSE(CanMoveLink(Ruled(Card(""), "net: {verbsOnly: true}")));
  EXPECT_TRUE(IsOffered(Virtual("test0", "veth"), "net: {verbsOnly: true}"));
  const std::string shared =
      "net: {shares: [{devices: [{rdmaDevice: 'mlx5_*'}], count: 8}]}";
  v1::NetDevice card = Card("");
  EXPECT_EQ(Ruled(card, shared).shares(), 8U);
  EXPECT_FALSE(CanMoveLink(Ruled(card, shared)));
  card.mutable_rdma()->set_exclusive(true);
  EXPECT_EQ(Ruled(card, shared).shares(), 0U);
}

TEST(NodeRules, RdmaWithoutItsNodeIsNotOfferedButItsLinkIs) {
  ScratchDirectory root;
  const DeviceNodes nodes(Sysfs(root.path()), root.path());
  EXPECT_EQ(Inventory({Card("none")}, {}, "", &nodes).devices(0).withheld(),
            "there is no device node /dev/infiniband/uverbs0");
  const v1::NetDevice with_link =
      Inventory({Card("")}, {}, "", &nodes).devices(0);
  EXPECT_EQ(with_link.withheld(), "");
  EXPECT_FALSE(HasUsableRdma(with_link));
}

}  // namespace

}  // namespace drawbridge
