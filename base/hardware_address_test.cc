#include "base/hardware_address.h"

#include "gtest/gtest.h"

namespace drawbridge {
namespace {

TEST(ParseHardwareAddress, TakesEverySpelling) {
  for (const char* text :
       {"02:00:5e:10:00:ab", "02-00-5E-10-00-AB", "0200.5e10.00ab"}) {
    EXPECT_EQ(FormatHardwareAddress(ParseHardwareAddress(text).value()),
              "02:00:5e:10:00:ab");
  }
  for (const char* bad :
       {"", "02:00:5e:10:00", "2:0:5e:10:0:ab", "02:00:5e:10:00:zz"})
    EXPECT_FALSE(ParseHardwareAddress(bad)) << bad;
}

}  // namespace
}  // namespace drawbridge
