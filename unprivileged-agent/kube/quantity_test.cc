#include "unprivileged-agent/kube/quantity.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

TEST(Quantity, IsExactInMillis) {
  for (const auto& [value, millis] : std::vector<std::pair<Json, int64_t>>{
           {"2", 2000},
           {2, 2000},
           {0.1, 100},
           {"2000m", 2000},
           {"+.5", 500},
           {"1.", 1000},
           {"1k", 1'000'000},
           {"0.5Ki", 512'000},
           {"1e3", 1'000'000},
           {"25E-1", 2500},
           {"-1", -1000},
           {"1000000n", 1},
           {"0e2000000000", 0},
           {"2.000000000000000000000000000", 2000}}) {
    EXPECT_EQ(ParseQuantity(value)->millis, millis) << value;
    EXPECT_TRUE(ParseQuantity(value)->is_exact) << value;
  }
}

TEST(Quantity, SaysWhenItWasRoundedOrCut) {
  for (const auto& [text, millis] :
       std::vector<std::pair<std::string, int64_t>>{
           {"0.9999", 1000},
           {"1e-2000000000", 1},
           {"1.000000000000000000000000001", 1001},
           {"8Ei", Quantity::kMaxMillis},
           {"1e2000000000", Quantity::kMaxMillis},
           {std::string(100, '9'), Quantity::kMaxMillis}}) {
    EXPECT_EQ(ParseQuantity(text)->millis, millis) << text;
    EXPECT_FALSE(ParseQuantity(text)->is_whole()) << text;
  }
}

TEST(Quantity, IsExactAtAnySizeOrNothing) {
  EXPECT_EQ(ParseExactMillis("1Ei"), (absl::int128(1) << 60) * 1000);
  EXPECT_EQ(ParseExactMillis("-1.5"), absl::int128(-1500));
  for (const char* text : {"1u", "8Ei", "1e99"})
    EXPECT_FALSE(ParseExactMillis(text)) << text;
}

TEST(Quantity, RefusesWhatIsNone) {
  for (const char* text :
       {"", ".", "m", "1.2.3", "1K", "1 m", "two", "1e", "--1"})
    EXPECT_FALSE(ParseQuantity(text)) << text;
  EXPECT_FALSE(ParseQuantity(Json::array()));
}

TEST(Quantity, IsWrittenAsTheServerWouldWriteIt) {
  EXPECT_EQ(CountQuantity(1000), "1k");
  EXPECT_EQ(CountQuantity(1024), "1024");
  EXPECT_EQ(BytesQuantity(int64_t{16} << 30), "16Gi");
  EXPECT_EQ(BytesQuantity(17163091968), "16368Mi");
  EXPECT_EQ(FormatMillis(1500), "1500m");
}

}  // namespace
}  // namespace drawbridge
