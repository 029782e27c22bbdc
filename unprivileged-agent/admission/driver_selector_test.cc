#include "unprivileged-agent/admission/driver_selector.h"

#include "gtest/gtest.h"

namespace drawbridge {
namespace {

TEST(SelectsDriver, SeesThroughBracketsAndComments) {
  for (const char* expression :
       {"device.driver == 'd'", R"("d"==device.driver && a.?b)",
        "(device.driver == 'd') && (a || b)",
        "// it's || ours\n((device.driver in ['d']))",
        "a == '||' && device.driver == 'd'",
        "(device.driver == 'd' && a) || device.driver == 'd'"})
    EXPECT_TRUE(SelectsDriver(expression, "d")) << expression;
}

TEST(SelectsDriver, IsFalseWhereAnotherDriverCouldMatch) {
  for (const char* expression :
       {"", "(", "'\\", "device.driver == 'dd'", "device.driver != 'd'",
        "!(device.driver == 'd')", "device.driver == 'd' || a",
        "device.driver == 'd' && a ? b : c",
        "(device.driver == 'd' && a) == (b)", "a // && device.driver == 'd'"})
    EXPECT_FALSE(SelectsDriver(expression, "d")) << expression;
}

}  // namespace
}  // namespace drawbridge
