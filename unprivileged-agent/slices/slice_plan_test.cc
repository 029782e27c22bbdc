#include "unprivileged-agent/slices/slice_plan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/labels.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;

std::vector<Json> Devices(int first, int last) {
  std::vector<Json> devices;
  for (int i = first; i <= last; ++i)
    devices.push_back({{"name", absl::StrFormat("d%03d", i)}});
  return devices;
}

class SlicePlanTest : public ::testing::Test {
 protected:
  // Carries out the plan, and returns how many requests that took.
  size_t Publish(const std::vector<Json>& devices) {
    const SlicePlan plan = PlanSlices(pool_, devices, slices_, generation_);
    for (const std::string& name : plan.to_delete) slices_.erase(name);
    for (const Json& slice : plan.to_write)
      slices_[TextAt(slice, "metadata.name")] = slice;
    generation_ = plan.generation;
    for (const auto& [name, slice] : slices_) {
      EXPECT_EQ(JsonAt(slice, "spec.pool"),
                Json({{"name", pool_.node_name},
                      {"generation", generation_},
                      {"resourceSliceCount", slices_.size()}}));
      EXPECT_TRUE(IsDnsSubdomain(name));
    }
    return plan.to_delete.size() + plan.to_write.size();
  }

  std::vector<size_t> Sizes() const {
    std::vector<size_t> sizes;
    sizes.reserve(slices_.size());
    for (const auto& [name, slice] : slices_)
      sizes.push_back(ListAt(slice, "spec.devices").size());
    return sizes;
  }

  Pool pool_{.driver = "d.example", .node_name = "node", .node_uid = "uid"};
  SlicesByName slices_;
  int64_t generation_ = 0;
};

TEST_F(SlicePlanTest, WritesOneSliceForItsOwnAnnotationsAndNoneForOthers) {
  Publish(Devices(1, 200));
  pool_.annotations[kHostHelperAnnotation] = "down";
  EXPECT_EQ(Publish(Devices(1, 200)), 1);
  Json& annotations = slices_.begin()->second["metadata"]["annotations"];
  EXPECT_EQ(annotations, Json(pool_.annotations));
  annotations["example.com/other"] = "kept";
  EXPECT_EQ(Publish(Devices(1, 200)), 0);
  pool_.annotations.clear();
  EXPECT_EQ(Publish(Devices(1, 200)), 1);
}

TEST_F(SlicePlanTest, NoDevicesAreOneEmptySlice) {
  EXPECT_EQ(Publish({}), 1U);
  EXPECT_THAT(Sizes(), ElementsAre(0));
  EXPECT_EQ(generation_, 1);
  slices_.begin()->second["spec"]["devices"] =
      nullptr;  // As the server returns it.
  EXPECT_EQ(Publish({}), 0U);
}

TEST_F(SlicePlanTest, SplitsAtTheLimit) {
  Publish(Devices(1, 128));
  EXPECT_THAT(Sizes(), ElementsAre(128));
  Publish(Devices(1, 129));
  EXPECT_THAT(Sizes(), ElementsAre(128, 1));
  EXPECT_EQ(generation_, 2);
  EXPECT_EQ(Publish(Devices(1, 128)), 2U);
  EXPECT_EQ(generation_, 3);
}

TEST_F(SlicePlanTest, OneChangeIsOneWriteAndMovesNothing) {
  Publish(Devices(1, 300));
  EXPECT_EQ(Publish(Devices(1, 300)), 0U);
  EXPECT_EQ(Publish(Devices(2, 300)), 1U);
  EXPECT_THAT(Sizes(), ElementsAre(127, 128, 44));
  EXPECT_EQ(generation_, 1);
  EXPECT_EQ(Publish(Devices(3, 299)), 3U);
  EXPECT_EQ(generation_, 2);
}

TEST_F(SlicePlanTest, ATaintHalvesTheLimitAndKeepsItsTime) {
  std::vector<Json> devices = Devices(1, 65);
  Publish(devices);
  devices[0]["taints"] = {{{"key", "a"}, {"effect", "NoSchedule"}}};
  Publish(devices);
  EXPECT_THAT(Sizes(), ElementsAre(64, 1));
  slices_.begin()->second["spec"]["devices"][0]["taints"][0]["timeAdded"] =
      "then";
  EXPECT_EQ(Publish(devices), 0U);
}

TEST_F(SlicePlanTest, RepairsWhatOthersHaveDone) {
  Publish(Devices(1, 200));
  slices_.erase(slices_.begin());
  slices_["another-name-x7k2p"] = {{"spec", {{"pool", {{"generation", 40}}}}}};
  Publish(Devices(1, 200));
  EXPECT_THAT(Sizes(), ElementsAre(128, 72));
  EXPECT_EQ(generation_, 41);
  slices_.clear();
  Publish(Devices(1, 200));
  EXPECT_EQ(generation_, 42);
}

TEST_F(SlicePlanTest, FollowsANodeThatWasMadeAnew) {
  pool_.node_name =
      absl::StrJoin(std::vector<std::string>(4, std::string(62, 'n')), ".");
  Publish({});
  pool_.node_uid = "new";
  EXPECT_EQ(Publish({}), 1U);
  EXPECT_EQ(
      TextAt(ListAt(slices_.begin()->second, "metadata.ownerReferences").at(0),
             "uid"),
      "new");
}

TEST(PlanSlices, AListAttributeHalvesASlice) {
  std::vector<Json> devices(65);
  for (size_t i = 0; i < devices.size(); ++i)
    devices[i]["name"] = absl::StrCat("d", i);
  EXPECT_THAT(PlanSlices({"d", "n"}, devices, {}, 0).to_write, SizeIs(1));
  devices[0]["attributes"]["a"]["ints"] = {0};
  EXPECT_THAT(PlanSlices({"d", "n"}, devices, {}, 0).to_write, SizeIs(2));
}

TEST_F(SlicePlanTest, AnyChangesKeepEachDeviceOnceInSlicesThatFit) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the same cases each time.
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    std::vector<Json> devices = Devices(1, static_cast<int>(random() % 400));
    const size_t one_in = 2 + random() % 40;
    std::erase_if(devices, [&](const Json&) { return random() % one_in == 0; });
    const bool has_taint = !devices.empty() && random() % 3 == 0;
    if (has_taint)
      devices[random() % devices.size()]["taints"] = {{{"key", "k"}}};
    const int64_t generation = generation_;
    if (Publish(devices) > 1) {
      ASSERT_GT(generation_, generation);
    }
    std::vector<Json> published;
    for (const auto& [name, slice] : slices_) {
      const Json::array_t& some = ListAt(slice, "spec.devices");
      ASSERT_LE(some.size(), has_taint ? 64U : 128U);
      published.insert(published.end(), some.begin(), some.end());
    }
    std::ranges::sort(published, {}, [](const Json& device) {
      return TextAt(device, "name");
    });
    ASSERT_EQ(published, devices);
    ASSERT_EQ(Publish(devices), 0U);
  }
}

}  // namespace

}  // namespace drawbridge
