#include "base/keyed_workers.h"

#include <atomic>
#include <string>

#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "base/testing/matchers.h"
#include "gtest/gtest.h"

namespace drawbridge {
namespace {

TEST(KeyedWorkers, ASlowKeyDelaysNoOtherAndItsRequestsMakeOneMoreRun) {
  absl::Notification has_started;
  absl::Notification may_end;
  std::atomic<int> slow_runs = 0;
  KeyedWorkers workers([&](const std::string& key) {
    if (key != "slow") return;
    if (++slow_runs == 1) has_started.Notify();
    may_end.WaitForNotification();
  });
  ASSERT_OK(workers.Request("slow"));
  has_started.WaitForNotification();
  for (const char* key : {"slow", "slow", "quick"})
    ASSERT_OK(workers.Request(key));
  EXPECT_TRUE(workers.AwaitIdle("quick", absl::InfiniteFuture()));
  EXPECT_FALSE(workers.AwaitIdle("slow", absl::Now()));
  may_end.Notify();
  EXPECT_TRUE(workers.AwaitIdle("slow", absl::InfiniteFuture()));
  EXPECT_EQ(slow_runs, 2);
}

}  // namespace

}  // namespace drawbridge
