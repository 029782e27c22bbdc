#include "privileged-helper/netlink/link_changes.h"

#include <linux/rtnetlink.h>

#include <cstdint>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "inventory/netlink/message.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

// No test machine has an InfiniBand card, so this is all that checks it.
TEST(NewChildRequest, AsksForAnIpoibChildWithItsPKey) {
  v1::Child child;
  child.set_type("ipoib");
  child.set_p_key(0x8001);
  const NetlinkRequest request = NewChildRequest(7, child, "fast0");
  EXPECT_EQ(request.type(), RTM_NEWLINK);
  EXPECT_EQ(request.flags(), NLM_F_CREATE | NLM_F_EXCL);
  const Attributes link = Attributes::After<ifinfomsg>(request.payload());
  EXPECT_EQ(link.Text(IFLA_IFNAME), "fast0");
  EXPECT_EQ(link.U32(IFLA_LINK), 7);
  EXPECT_EQ(link.Nested(IFLA_LINKINFO).Text(IFLA_INFO_KIND), "ipoib");
  EXPECT_THAT(link.Nested(IFLA_LINKINFO).Nested(IFLA_INFO_DATA).all(),
              ElementsAre(Pair(IFLA_IPOIB_PKEY, BytesOf(uint16_t{0x8001}))));
}

}  // namespace
}  // namespace drawbridge
