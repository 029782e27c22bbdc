#include "unprivileged-agent/devices/offer.h"

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

TEST(SliceDevice, QualifiesEachNameOnce) {
  const Json device =
      SliceDevice({.name = "a",
                   .attributes = {{"numaNode", int64_t{1}},
                                  {"dra.net/numaNode", int64_t{1}},
                                  {"up", true}}},
                  "dra.net");
  EXPECT_EQ(
      device,
      Json::parse(
          R"({"name": "a", "attributes": {"dra.net/numaNode": {"int": 1}, "dra.net/up": {"bool": true}}})"));
}

TEST(SliceDevice, MakesEveryNameAndValueValid) {
  const Json device =
      SliceDevice({.name = "_Odd.Name",
                   .attributes = {{"9 lives", std::string(200, 'x')},
                                  {"Bad_/id", std::string("\xff")}}},
                  "d");
  EXPECT_EQ(device["name"], "odd-name-" + StableHash("_Odd.Name"));
  EXPECT_EQ(device["attributes"]["d/_9_lives"]["string"], std::string(64, 'x'));
  EXPECT_EQ(device["attributes"]["d/Bad__id"]["string"], "\\xff");
  for (const std::string& name :
       std::vector<std::string>{"", "-", "\xff", std::string(300, 'a')})
    EXPECT_TRUE(IsDnsLabel(ValidDeviceName(name))) << name;
}

TEST(SliceDevice, DropsTheLastAttributesButNeverAnEssentialOne) {
  Offer offer{.name = "a"};
  for (int i = 0; i < 40; ++i)
    offer.attributes.push_back({absl::StrCat("a", i), true, i == 39});
  const Json attributes = SliceDevice(offer, "d")["attributes"];
  EXPECT_EQ(attributes.size(), 32U);
  EXPECT_TRUE(attributes.contains("d/a39"));
  EXPECT_TRUE(attributes.contains("d/a30"));
  EXPECT_FALSE(attributes.contains("d/a31"));
}

TEST(JoinToFit, CutsAtAWholeItem) {
  EXPECT_EQ(JoinToFit({"10.96.0.6/32", "10.96.0.5/32", "10.96.0.4/32",
                       "10.96.0.3/32", "10.96.0.2/32", "10.96.0.1/32"}),
            "10.96.0.1/32,10.96.0.2/32,10.96.0.3/32,10.96.0.4/32,10.96.0.5/32");
}

TEST(StableHash, IsFnv1a) { EXPECT_EQ(StableHash("foobar"), "bf9cf968"); }

}  // namespace

}  // namespace drawbridge
