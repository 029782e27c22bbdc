// No test machine has IPoIB or data centre bridging, so this is all that checks
// them.

#include <linux/dcbnl.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <net/if_arp.h>

#include <cstdint>
#include <string>

#include "gtest/gtest.h"
#include "inventory/netlink/message.h"
#include "privileged-helper/restore/link_attributes.h"
#include "privileged-helper/restore/link_priorities.h"

namespace drawbridge {
namespace {

std::string IpoibLink(const std::string& address, uint16_t mode) {
  return NetlinkRequest(RTM_NEWLINK, 0,
                        BytesOf(ifinfomsg{.ifi_type = ARPHRD_INFINIBAND}))
      .Put(IFLA_ADDRESS, address)
      .Put(IFLA_LINKINFO,
           EncodeAttribute(IFLA_INFO_KIND, "ipoib") +
               EncodeAttribute(IFLA_INFO_DATA,
                               EncodeAttribute(IFLA_IPOIB_MODE, BytesOf(mode))))
      .payload();
}

TEST(RestoreMessages, IpoibGetsItsModeAndItsGuidButKeepsItsNewQueuePair) {
  const std::string old =
      IpoibLink("qp-1subnet--own-guid", IPOIB_MODE_CONNECTED);
  const std::string present =
      IpoibLink("qp-2subnet--new-guid", IPOIB_MODE_DATAGRAM);
  EXPECT_EQ(AddressLike(old, present), "qp-2subnet--own-guid");
  const std::string info = LinkInfoLike(old);
  EXPECT_NE(info, LinkInfoLike(present));
  EXPECT_EQ(Attributes(info).Text(IFLA_INFO_KIND), "ipoib");
  EXPECT_EQ(Attributes(info).Nested(IFLA_INFO_DATA).Bytes(IFLA_IPOIB_MODE),
            BytesOf(uint16_t{IPOIB_MODE_CONNECTED}));
}

TEST(RestoreMessages, ADcbApplicationIsSetInTheIeeeTable) {
  const dcb_app entry{
      .selector = IEEE_8021QAZ_APP_SEL_DSCP, .priority = 3, .protocol = 26};
  const NetlinkRequest request = DcbApplicationRequest("ens1", BytesOf(entry));
  EXPECT_EQ(request.type(), RTM_SETDCB);
  EXPECT_EQ(FromBytes<dcbmsg>(request.payload()).cmd, DCB_CMD_IEEE_SET);
  const Attributes attributes = Attributes::After<dcbmsg>(request.payload());
  EXPECT_EQ(attributes.Text(DCB_ATTR_IFNAME), "ens1");
  EXPECT_EQ(attributes.Nested(DCB_ATTR_IEEE)
                .Nested(DCB_ATTR_IEEE_APP_TABLE)
                .Bytes(DCB_ATTR_IEEE_APP),
            BytesOf(entry));
}

}  // namespace

}  // namespace drawbridge
