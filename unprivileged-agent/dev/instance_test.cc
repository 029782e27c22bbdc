#include "unprivileged-agent/dev/instance.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/dev/finding.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class InstanceTest : public ::testing::Test {
 protected:
  // Returns the notes.
  std::vector<std::string> Add(const std::string& configuration,
                               uint32_t capacity,
                               const std::vector<std::string>& paths) {
    Finding finding{.devices = {{.id = "camera",
                                 .is_shared = true,
                                 .properties = {{"URL", "x"}, {"a/b", "y"}}}}};
    for (const std::string& path : paths) {
      v1::DevGrant::Node* node = finding.devices[0].access.add_nodes();
      node->set_path(path);
      node->set_permissions("r");
    }
    const DevLimits limits{.resolve = [](const std::string& path) {
      return std::optional(path == "/dev/link" ? "/dev/a" : path);
    }};
    AddInstances(
        {.name = configuration, .handler = kPathsHandler, .capacity = capacity},
        limits, "node", &finding, &instances_);
    return finding.notes;
  }

  v1::DeviceGrant Held(uint32_t share) const {
    v1::DeviceGrant grant;
    grant.set_device_id(instances_.at(0).id());
    grant.set_share(share);
    *grant.mutable_dev() = instances_.at(0).grant;
    return grant;
  }

  std::vector<Instance> instances_;
};

TEST_F(InstanceTest, HasAkrisNameAndVariables) {
  Add("c", 1, {});
  // BLAKE2b of "camera", with a digest of three bytes.
  EXPECT_EQ(instances_.at(0).name(), "c-930029");
  EXPECT_THAT(instances_.at(0).grant.env(),
              ElementsAre("URL=x", "URL_930029=x"));
}

TEST_F(InstanceTest, TwoConfigurationsShareTheSmallerCapacityAlsoThroughALink) {
  EXPECT_THAT(Add("first", 3, {"/dev/a"}), IsEmpty());
  EXPECT_THAT(Add("second", 2, {"/dev/link"}), IsEmpty());
  EXPECT_THAT(Add("third", 1, {"/dev/a", "/dev/b"}),
              ElementsAre(HasSubstr("already offered, as part of first-")));
  ASSERT_THAT(instances_, SizeIs(1));
  EXPECT_THAT(instances_[0].configurations, ElementsAre("first", "second"));
  EXPECT_THAT(SlotsOf(instances_[0]), ElementsAre(1, 2));
}

TEST_F(InstanceTest, OneConfigurationOffersNoNodeTwice) {
  EXPECT_THAT(Add("c", 1, {"/dev/a", "/dev/b"}), IsEmpty());
  EXPECT_THAT(Add("c", 1, {"/dev/b"}),
              ElementsAre(HasSubstr("already offered")));
  EXPECT_THAT(Add("c", 1, {"/dev/c"}), IsEmpty());
  EXPECT_THAT(instances_, SizeIs(2));
}

TEST_F(InstanceTest, SharedDevicesMayNotFillTheReport) {
  for (const size_t count : {512, 513}) {
    Finding finding;
    finding.devices.assign(count,
                           {.id = "camera",
                            .is_shared = true,
                            .properties = {{std::string(255, 'A'), "x"}}});
    AddInstances({.name = "c", .handler = "lan"}, {}, "node", &finding,
                 &instances_);
    EXPECT_EQ(finding.error.ok(), count == 512) << finding.error;
  }
}

TEST_F(InstanceTest, WhatIsHeldFromBeforeAnEditCountsAgainstTheCapacity) {
  Add("old", 3, {"/dev/a"});
  const v1::DeviceGrant third = Held(3);
  instances_.clear();
  Add("old", 1, {"/dev/a"});
  EXPECT_THAT(SlotsOf(instances_[0], {third}), ElementsAre(3));
  instances_.clear();
  Add("new", 2, {"/dev/a"});
  EXPECT_THAT(SlotsOf(instances_[0], {third}), ElementsAre(1));
}

}  // namespace
}  // namespace drawbridge
