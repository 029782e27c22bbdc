#include "base/addresses.h"

#include "absl/strings/string_view.h"
#include "gtest/gtest.h"

namespace drawbridge {
namespace {

TEST(ParseIpPrefix, GivesTheCanonicalForm) {
  EXPECT_EQ(ParseIpPrefix("192.0.2.7/24")->ToString(), "192.0.2.7/24");
  EXPECT_EQ(ParseIpPrefix("2001:DB8:0:0::A/64")->ToString(), "2001:db8::a/64");
  EXPECT_EQ(ParseIpPrefix("192.0.2.255/25")->Network().ToString(),
            "192.0.2.128/25");
  EXPECT_EQ(ParseIpPrefix("2001:db8::1/0")->Network().ToString(), "::/0");
}

TEST(ParseIpPrefix, RefusesTheRest) {
  for (const char* bad :
       {"", "192.0.2.1", "192.0.2.1/", "192.0.2.1/33", "192.0.2.1/-1",
        "192.0.2.1/ 8", "192.0.2/24", "::/129", "x/8"}) {
    EXPECT_FALSE(ParseIpPrefix(bad)) << bad;
  }
  EXPECT_FALSE(ParseIpAddress(absl::string_view("192.0.2.1\0x", 11)));
}

}  // namespace

}  // namespace drawbridge
