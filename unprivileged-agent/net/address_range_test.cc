#include "unprivileged-agent/net/address_range.h"

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/addresses.h"
#include "gtest/gtest.h"
#include "proto/settings.pb.h"
#include "settings/node_config.h"

namespace drawbridge {
namespace {

std::string AddressesOf(const std::string& fields) {
  std::vector<std::string> all;
  const v1::NodeConfig config =
      ParseNodeConfig(
          "net: {addressPools: [{devices: [{name: a}], " + fields + "}]}", "",
          "")
          .value();
  const AddressRange range(config.net().address_pools(0));
  EXPECT_FALSE(range.Find([&](const IpPrefix& address) {
    all.push_back(address.ToString());
    return false;
  }));
  EXPECT_EQ(range.Size(), static_cast<double>(all.size()));
  return absl::StrJoin(all, " ");
}

TEST(AddressRange, LeavesOutTheSubnetsOwnAddresses) {
  EXPECT_EQ(AddressesOf("subnet: 192.0.2.5/30"), "192.0.2.5/30 192.0.2.6/30");
  EXPECT_EQ(AddressesOf("subnet: 255.255.255.254/31"),
            "255.255.255.254/31 255.255.255.255/31");
  EXPECT_EQ(AddressesOf("subnet: '2001:DB8::/126'"),
            "2001:db8::1/126 2001:db8::2/126 2001:db8::3/126");
}

TEST(AddressRange, CarriesBetweenItsEnds) {
  EXPECT_EQ(
      AddressesOf("subnet: 10.0.0.0/8, first: 10.0.255.255, last: 10.1.0.0"),
      "10.0.255.255/8 10.1.0.0/8");
  EXPECT_EQ(
      AddressesOf("subnet: 10.0.0.0/8, first: 10.0.0.127, last: 10.0.0.128"),
      "10.0.0.127/8 10.0.0.128/8");
}

}  // namespace
}  // namespace drawbridge
