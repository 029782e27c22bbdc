#include "unprivileged-agent/devices/device_names.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "base/text.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/devices/offer.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;

// Starts afresh from the file, as an agent does, with devices that all want
// "eth1".
std::vector<std::string> NamesAfterRestart(
    const std::string& file, const std::vector<std::string>& ids) {
  DeviceNames names;
  EXPECT_OK(names.Open(file));
  std::vector<Offer> offers(ids.size());
  std::ranges::transform(ids, offers.begin(), [](const std::string& id) {
    return Offer{.device = {id}, .name = "eth1"};
  });
  names.Assign(&offers);
  std::vector<std::string> result;
  for (const Offer& offer : offers) {
    EXPECT_EQ(names.Find(offer.name)->id, offer.device.id);
    result.push_back(offer.name);
  }
  return result;
}

TEST(DeviceNames, AnyWishesGiveValidUniqueNamesThatNeverChangeHands) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the same cases each time.
  std::mt19937 random(1);
  const std::vector<std::string> parts = {
      "a", "A", "-", ".", "1", "\xff", " ", "share1", std::string(61, 'x')};
  std::vector<Offer> all(200);
  for (size_t i = 0; i < all.size(); ++i) {
    all[i].device.id = absl::StrCat("device", i);
    for (size_t count = random() % 4; count > 0; --count)
      all[i].name += parts[random() % parts.size()];
  }
  DeviceNames names;
  std::map<std::string, std::string> id_by_name;
  for (int round = 0; round < 200; ++round) {
    std::ranges::shuffle(all, random);
    std::vector<Offer> offers = all;
    offers.resize(random() % 60);
    names.Assign(&offers);
    for (const Offer& offer : offers) {
      ASSERT_TRUE(IsDnsLabel(offer.name)) << offer.name;
      ASSERT_EQ(id_by_name.emplace(offer.name, offer.device.id).first->second,
                offer.device.id);
      ASSERT_EQ(names.Find(offer.name)->id, offer.device.id);
    }
  }
  EXPECT_EQ(id_by_name.size(), all.size());
}

TEST(DeviceNames, ANameStaysWithItsDevice) {
  ScratchDirectory scratch;
  const std::string file = scratch.Path("names.json");
  const std::string second = "eth1-" + StableHash("a");
  EXPECT_THAT(NamesAfterRestart(file, {"b"}), ElementsAre("eth1"));
  EXPECT_THAT(NamesAfterRestart(file, {"a"}), ElementsAre(second));
  EXPECT_THAT(NamesAfterRestart(file, {"a", "b"}), ElementsAre(second, "eth1"));
}

TEST(DeviceNames, OpensFormatVersion1AndNoLaterOne) {
  ScratchDirectory scratch;
  EXPECT_THAT(
      NamesAfterRestart(
          scratch.Write("v1", R"({"formatVersion":1,"names":{"old":"a"}})"),
          {"a"}),
      ElementsAre("old"));
  EXPECT_THAT(NamesAfterRestart(scratch.Write("torn", "{"), {"a"}),
              ElementsAre("eth1"));
  EXPECT_THAT(
      DeviceNames().Open(scratch.Write("v2", R"({"formatVersion":2})")),
      FailsWith(absl::StatusCode::kFailedPrecondition, "later release"));
}

}  // namespace

}  // namespace drawbridge
