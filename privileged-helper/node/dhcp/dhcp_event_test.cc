#include "privileged-helper/node/dhcp/dhcp_event.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace drawbridge {
namespace {

using ::testing::IsEmpty;

TEST(ParseDhcpEvent, ReadsALeaseAndItsRoutes) {
  const DhcpLease lease = ParseDhcpEvent(
                              "bound 192.0.2.5/24 120 10.96.0.1 10.0.0.0/8 "
                              "192.0.2.1 10.1.0.0/16 0.0.0.0")
                              .value();
  EXPECT_EQ(lease.address.local.ToString(), "192.0.2.5/24");
  EXPECT_EQ(lease.address.seconds, 120);
  EXPECT_EQ(lease.address.broadcast, "");
  EXPECT_EQ(ParseDhcpEvent("bound 192.0.2.5/24 120 255.255.255.255")
                ->address.broadcast,
            "\xff\xff\xff\xff");
  EXPECT_EQ(lease.routing.routes(0).gateway(), "192.0.2.1");
  EXPECT_EQ(lease.routing.routes(1).scope(), 253);
}

TEST(ParseDhcpEvent, TrustsNothing) {
  for (const char* line : {"", "deconfig /32", "bound 192.0.2.5/24",
                           "bound 192.0.2.5/33 1 -", "bound ::1/64 1 -",
                           "bound 192.0.2.5/24 0 -", "renew 192.0.2.5/24 -1 -"})
    EXPECT_FALSE(ParseDhcpEvent(line)) << line;
  EXPECT_THAT(ParseDhcpEvent("renew 192.0.2.5/24 9 - nonsense 192.0.2.1")
                  ->routing.routes(),
              IsEmpty());
}

}  // namespace
}  // namespace drawbridge
