#include "privileged-helper/discovery/node_rules.h"

#include <string>

#include "base/node_config.h"
#include "gtest/gtest.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

v1::Device Virtual(const std::string& name, const std::string& kind,
                   bool leads_elsewhere = false) {
  v1::Device device;
  device.mutable_link()->set_name(name);
  device.mutable_link()->set_kind(kind);
  device.mutable_link()->set_leads_elsewhere(leads_elsewhere);
  return device;
}

bool IsOffered(v1::Device device, const std::string& config = "") {
  ApplyNodeRules(ParseNodeConfig(config, "", "node")->net(), &device);
  return device.withheld().empty();
}

TEST(NodeRules, KeepsTheCnisLinks) {
  for (const v1::Device& device :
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
  v1::Device device = Virtual("veth0", "veth", true);
  device.set_origin(v1::Device::HOST);
  EXPECT_TRUE(IsOffered(device));
  EXPECT_FALSE(IsOffered(device, "net: {exclude: [{name: 'veth*'}]}"));
  EXPECT_FALSE(IsOffered(device, "net: {enabled: false}"));
}

TEST(NodeRules, NothingBringsBackTheUplink) {
  v1::Device device = Virtual("eth0", "veth", true);
  device.set_withheld("the uplink, or part of it");
  EXPECT_FALSE(IsOffered(device, "net: {notCni: [{name: eth0}]}"));
}

}  // namespace

}  // namespace drawbridge
