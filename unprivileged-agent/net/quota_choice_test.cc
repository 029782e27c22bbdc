#include "unprivileged-agent/net/quota_choice.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <random>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/device.pb.h"
#include "rules/children.h"
#include "unprivileged-agent/net/seat_order.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

void AddQuota(uint32_t rule, uint32_t most, v1::NetDevice* device) {
  v1::Quota* quota = device->add_quotas();
  quota->set_rule(rule);
  quota->set_max_devices(most);
  quota->set_lends(true);
}

// The host's links "0", "1" and so on.
v1::NetDeviceList Links(int count, uint32_t most, uint32_t seat = 0) {
  v1::NetDeviceList list;
  for (int i = 0; i < count; ++i) {
    v1::NetDevice* device = list.add_devices();
    device->set_id(absl::StrCat(i));
    device->set_origin(v1::NetDevice::HOST);
    device->set_seat(seat);
    device->mutable_link()->set_name(device->id());
    AddQuota(0, most, device);
  }
  return list;
}

std::vector<std::string> Offered(QuotaChoice* choice, v1::NetDeviceList list) {
  choice->Apply(&list);
  std::vector<std::string> ids;
  for (const v1::NetDevice& device : list.devices()) {
    if (device.withheld().empty()) ids.push_back(device.id());
  }
  return ids;
}

TEST(QuotaChoice, WhatIsHeldCountsAndAChoiceStays) {
  QuotaChoice choice;
  v1::NetDeviceList list = Links(4, 2);
  EXPECT_THAT(Offered(&choice, list), ElementsAre("0", "1"));
  list.mutable_devices(3)->add_granted_shares(0);
  EXPECT_THAT(Offered(&choice, list), ElementsAre("0", "3"));
  EXPECT_THAT(Offered(&choice, Links(4, 2)), ElementsAre("0", "3"));
  EXPECT_THAT(Offered(&choice, Links(4, 4)), SizeIs(4));
}

TEST(QuotaChoice, SaysWhetherATurnCouldHelp) {
  v1::NetDeviceList list = Links(3, 1);
  const QuotaChoice::Outcome free = QuotaChoice().Apply(&list);
  EXPECT_THAT(free.awaiting_turn, SizeIs(2));
  EXPECT_THAT(free.reached_limits, IsEmpty());
  list = Links(3, 1);
  list.mutable_devices(2)->add_granted_shares(0);
  const QuotaChoice::Outcome full = QuotaChoice().Apply(&list);
  EXPECT_THAT(full.awaiting_turn, IsEmpty());
  EXPECT_THAT(
      full.reached_limits,
      ElementsAre(
          "the host's policy lets this node hold at most 1 of these devices"));
  list = Links(3, 3);
  EXPECT_THAT(QuotaChoice().Apply(&list).limits, IsEmpty());
}

TEST(QuotaChoice, EveryPairHasItsTurnAndWhatIsAllocatedStays) {
  QuotaChoice choice;
  std::set<std::vector<std::string>> pairs;
  for (int turn = 0; turn < 60; ++turn, choice.Turn({}))
    pairs.insert(Offered(&choice, Links(4, 2)));
  EXPECT_THAT(pairs, SizeIs(6));
  for (int turn = 0; turn < 10; ++turn) {
    choice.Turn({{"2", 0}});
    EXPECT_THAT(Offered(&choice, Links(4, 2)), ::testing::Contains("2"));
  }
}

TEST(QuotaChoice, AChildCountsUntilTheHostHasTakenItBack) {
  v1::NetDeviceList held = Links(1, 0);
  v1::NetDevice* parent = held.mutable_devices(0);
  parent->mutable_children()->set_type(kMacvlan);
  parent->set_shares(3);
  parent->set_max_children(1);
  parent->add_granted_shares(1);
  v1::NetDeviceList lost = held;
  lost.mutable_devices(0)->add_lost_shares(1);
  QuotaChoice().Apply(&held);
  EXPECT_THAT(held.devices(0).children().withheld_shares(), ElementsAre(2, 3));
  QuotaChoice().Apply(&lost);
  EXPECT_THAT(lost.devices(0).children().withheld_shares(), ElementsAre(3));
}

TEST(QuotaChoice, ATurnChangesNothingAmongChildrenThatAreAlike) {
  QuotaChoice choice;
  for (int turn = 0; turn < 4; ++turn, choice.Turn({})) {
    v1::NetDeviceList list = Links(1, 0);
    v1::NetDevice* parent = list.mutable_devices(0);
    parent->mutable_children()->set_type(kMacvlan);
    parent->set_shares(4);
    parent->set_max_children(2);
    choice.Apply(&list);
    EXPECT_THAT(parent->children().withheld_shares(), ElementsAre(3, 4))
        << turn;
  }
}

TEST(QuotaChoice, ChildrenAreDividedAmongParentsAndAnotherUsersVlanIsLeftOut) {
  v1::NetDeviceList list = Links(2, 0);
  for (v1::NetDevice& device : *list.mutable_devices()) {
    device.mutable_children()->set_type(kMacvlan);
    device.set_shares(3);
    device.set_max_children(4);
  }
  QuotaChoice().Apply(&list);
  for (const v1::NetDevice& device : list.devices())
    EXPECT_THAT(device.children().withheld_shares(), ElementsAre(3));

  list = Links(1, 0);
  v1::NetDevice* trunk = list.mutable_devices(0);
  trunk->mutable_children()->set_type(kVlan);
  for (const int id : {100, 101}) trunk->mutable_children()->add_vlan_ids(id);
  trunk->set_shares(2);
  trunk->add_taken_vlan_ids(100);
  QuotaChoice().Apply(&list);
  EXPECT_THAT(trunk->children().withheld_shares(), ElementsAre(1));
}

TEST(QuotaChoice, WithAnyRulesTheHostWouldLendEachOfferAsTheLast) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 500; ++round) {
    const std::array<uint32_t, 3> most = {
        static_cast<uint32_t>(1 + random() % 3),
        static_cast<uint32_t>(1 + random() % 3),
        static_cast<uint32_t>(1 + random() % 6)};
    v1::NetDeviceList list = Links(8, 0, random() % 8);
    for (v1::NetDevice& device : *list.mutable_devices()) {
      device.clear_quotas();
      const auto rules = 1 + random() % 7;
      for (uint32_t rule = 0; rule < most.size(); ++rule) {
        if ((rules >> rule & 1) != 0) AddQuota(rule, most[rule], &device);
      }
    }
    QuotaChoice().Apply(&list);
    std::array<uint32_t, 3> counts{};
    auto offered =
        list.devices() | std::views::filter([](const v1::NetDevice& device) {
          return device.withheld().empty();
        });
    ASSERT_FALSE(offered.empty()) << round;
    for (const v1::NetDevice& device : offered) {
      for (const v1::Quota& quota : device.quotas()) ++counts[quota.rule()];
    }
    for (const v1::NetDevice& device : offered)
      ASSERT_TRUE(std::ranges::any_of(device.quotas(),
                                      [&](const v1::Quota& quota) {
                                        return counts[quota.rule()] <=
                                               quota.max_devices();
                                      }))
          << round;
  }
}

TEST(ArrangeBySeat, AsManyNodesAsDevicesEachStartWithAnother) {
  for (const int count : {2, 4, 8, 16}) {
    std::set<int> firsts;
    for (int seat = 0; seat < count; ++seat) {
      std::vector<int> devices(count);
      std::iota(devices.begin(), devices.end(), 0);
      ArrangeBySeat(seat, &devices);
      firsts.insert(devices.front());
    }
    EXPECT_THAT(firsts, SizeIs(count));
  }
}

}  // namespace

}  // namespace drawbridge
