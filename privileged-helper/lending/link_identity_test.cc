#include "privileged-helper/lending/link_identity.h"

#include <linux/if_link.h>
#include <linux/rtnetlink.h>

#include <string>

#include "gtest/gtest.h"
#include "inventory/netlink/link_queries.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {
namespace {

std::string Hardware(const std::string& parent, const std::string& permanent) {
  return LinkRequest(RTM_NEWLINK, 5)
      .PutText(IFLA_PARENT_DEV_NAME, parent)
      .Put(IFLA_PERM_ADDRESS, permanent)
      .payload();
}

TEST(IsLentLink, HardwareGoesByItsFunctionAndItsPort) {
  v1::NetDevice device;
  device.set_hardware_path("devices/0000:3b:00.0#");
  auto is_lent = [&](const std::string& found) {
    return IsLentLink(device, Hardware("0000:3b:00.0", "AAAAAA"), found, 1,
                      false);
  };
  EXPECT_TRUE(is_lent(Hardware("0000:3b:00.0", "AAAAAA")));
  EXPECT_FALSE(is_lent(Hardware("0000:3b:00.1", "AAAAAA")));
  EXPECT_FALSE(is_lent(Hardware("0000:3b:00.0", "BBBBBB")));
  device.set_virtual_function(true);
  EXPECT_TRUE(is_lent(Hardware("0000:3b:00.0", "BBBBBB")));
  EXPECT_FALSE(is_lent(Hardware("0000:3b:00.1", "AAAAAA")));
}

TEST(IsReturnedDevice, APartitionLinkGoesByItsQueuePairUnderAnyName) {
  const std::string subnet = "fe:80:00:00:00:00:00:00:";
  v1::Lease lease;
  lease.set_id("00000001");
  v1::Link* lent = lease.mutable_device()->mutable_link();
  lent->set_kind("ipoib");
  lent->set_lower_index(4);
  lent->set_mac("80:00:00:48:" + subnet + "00:02:c9:03:00:00:00:01");
  v1::NetDevice found = lease.device();
  found.mutable_link()->set_name("dev7");
  // In another mode, and with a GUID of the borrower's.
  found.mutable_link()->set_mac("00:00:00:48:" + subnet +
                                "00:02:c9:03:00:00:00:99");
  EXPECT_TRUE(IsReturnedDevice(lease, found));
  found.mutable_link()->set_lower_index(5);
  EXPECT_FALSE(IsReturnedDevice(lease, found));
  found.mutable_link()->set_lower_index(4);
  found.mutable_link()->set_name(TransitName(lease));
  found.mutable_link()->set_mac("80:00:00:49:" + subnet +
                                "00:02:c9:03:00:00:00:01");
  EXPECT_FALSE(IsReturnedDevice(lease, found));
}

}  // namespace

}  // namespace drawbridge
