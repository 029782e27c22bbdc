#include "base/text.h"

#include <string>

#include "gtest/gtest.h"

namespace drawbridge {
namespace {

TEST(Printable, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(Printable("lab0 \"x\""), "lab0 \"x\"");
  EXPECT_EQ(Printable("a\x1b[2J\n\xff"), "a\\x1b[2J\\x0a\\xff");
  EXPECT_EQ(Printable(Printable("\n")), "\\x0a");
}

TEST(Quoted, CutsLongText) {
  EXPECT_EQ(Quoted(std::string(5000, 'a')),
            "\"" + std::string(100, 'a') + "...\"");
}

TEST(IsDnsLabel, FollowsKubernetes) {
  for (const char* good : {"a", "0", "pci-0000-8a-00-0"})
    EXPECT_TRUE(IsDnsLabel(good)) << good;
  for (const char* bad : {"", "-a", "a-", "A", "a.b", "a_b"})
    EXPECT_FALSE(IsDnsLabel(bad)) << bad;
  EXPECT_TRUE(IsDnsLabel(std::string(63, 'a')));
  EXPECT_FALSE(IsDnsLabel(std::string(64, 'a')));
}

TEST(IsDnsSubdomain, NeedsEveryLabel) {
  EXPECT_TRUE(IsDnsSubdomain("net.drawbridge.dra"));
  for (const char* bad : {"", "a..b", ".a", "a/b"})
    EXPECT_FALSE(IsDnsSubdomain(bad)) << bad;
}

}  // namespace

}  // namespace drawbridge
