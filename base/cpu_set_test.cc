#include "base/cpu_set.h"

#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

TEST(CpuList, ReadsWhatPeopleAndTheKernelWrite) {
  EXPECT_THAT(ParseCpuList("0-2,8\n").value(), ElementsAre(0, 1, 2, 8));
  EXPECT_THAT(ParseCpuList(" 8, 1 - 2 ,2").value(), ElementsAre(1, 2, 8));
  EXPECT_THAT(ParseCpuList("").value(), IsEmpty());
  EXPECT_THAT(ParseCpuList("0-8191").value(), SizeIs(8192));
}

TEST(CpuList, RefusesAnythingElseQuickly) {
  for (const char* text :
       {"a", "-1", "3-1", "1,", "1-", "1-2-3", "0--1", "8192", "0-99999999999",
        "0x1", "1.5", "0-8191,0-8191,0-8191"})
    EXPECT_THAT(ParseCpuList(text), IsInvalid("not a list of CPUs")) << text;
}

TEST(CpuList, IsWrittenInRanges) {
  EXPECT_EQ(FormatCpuList({0, 1, 3, 5, 6, 7}), "0-1,3,5-7");
  EXPECT_EQ(FormatCpuList({}), "");
}

}  // namespace
}  // namespace drawbridge
