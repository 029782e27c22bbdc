// What the real host helper does when nothing that concerns it happens.

#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/testing/matchers.h"
#include "base/testing/sysfs_tree.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "privileged-helper/host/session.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

class IdleTest : public HostHelperTest {
 protected:
  // A scan reads files.
  int64_t Reads() const { return Sum("syscr", "io"); }

  int64_t Wakeups() const {
    return Sum("voluntary_ctxt_switches", "task/*/status");
  }

  // Over all but the fronts, where gRPC's timer thread wakes by itself.
  int64_t Sum(const std::string& field, const std::string& files) const {
    std::string command = "cat";
    for (const int pid : {helper_->pid(), PidOf("drawbridge-inventory"),
                          PidOf("drawbridge-settings")})
      absl::StrAppend(&command, " /proc/", pid, "/", files);
    return std::stoll(
        Shell(absl::StrCat(command, " 2>/dev/null | awk '/^", field,
                           "/ {sum += $2} END {print sum}'")));
  }

  void AwaitSilence() const {
    HostState();
    ASSERT_TRUE(Eventually([&] {
      const int64_t before = Reads();
      absl::SleepFor(absl::Milliseconds(1500));
      return Reads() == before;
    }));
  }

  void StartWithCards(int count) {
    for (; cards_ < count; ++cards_)
      tree_.AddRdmaDevice(
          absl::StrCat("mlx5_", cards_),
          absl::StrFormat("pci0000:00/0000:%02x:00.0", cards_ + 1),
          {"InfiniBand"}, cards_);
    Start(WithSysfs(tree_.Path("sys")));
  }

  SysfsTree tree_;
  int cards_ = 0;
};

TEST_F(IdleTest, WithRdmaCardsAndLeasesItDoesNothing) {
  StartWithCards(64);
  ASSERT_OK(In(alice_).Reserve("lab0"));
  ASSERT_OK(In(bob_).Lend("lab1"));
  ASSERT_TRUE(Eventually([&] { return FrontPids().size() == 1; }));
  AwaitSilence();
  const int64_t reads = Reads();
  const int64_t wakeups = Wakeups();
  // Longer than any period that it could have.
  absl::SleepFor(absl::Seconds(6));
  EXPECT_EQ(Reads(), reads);
  EXPECT_EQ(Wakeups(), wakeups);
  Shell("ip link set lab2 mtu 1300");
  EXPECT_TRUE(Eventually([&] { return Reads() > reads + 64; }));
}

TEST_F(IdleTest, AScanReadsInProportionToTheCards) {
  auto reads_of_a_scan = [&](int cards) {
    StartWithCards(cards);
    AwaitSilence();
    const int64_t before = Reads();
    Shell(absl::StrCat("ip link set lab2 alias ", cards));
    AwaitSilence();
    return Reads() - before;
  };
  const int64_t few = reads_of_a_scan(16);
  EXPECT_LE(reads_of_a_scan(64), 4 * few);
}

TEST_F(IdleTest, UnrelatedRoutesNeverReachIt) {
  ASSERT_OK(In(bob_).Lend("lab1"));
  AwaitSilence();
  const int64_t reads = Reads();
  Shell(
      R"(seq 2000 | awk '{print "route add 198.19." int($1 / 250) "." $1 % 250 "/32 dev other0\nroute add 2001:db8::" $1 " dev other0"}' | ip -batch -)");
  AwaitSilence();
  EXPECT_EQ(Reads(), reads);
  Shell("ip route add 0.0.0.0/1 dev lab0");
  EXPECT_TRUE(Eventually([&] { return In(alice_).Offered().size() == 1; }));
}

}  // namespace

}  // namespace drawbridge
