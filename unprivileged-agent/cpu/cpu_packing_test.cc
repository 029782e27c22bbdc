#include "unprivileged-agent/cpu/cpu_packing.h"

#include <algorithm>
#include <cstddef>
#include <random>
#include <tuple>

#include "base/cpu_set.h"
#include "base/sysfs.h"
#include "base/testing/sysfs_tree.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/cpu/cpu_topology.h"

namespace drawbridge {
namespace {

using ::testing::IsEmpty;

// Sockets 0-7,16-23 and 8-15,24-31, each with two caches of four cores.
CpuTopology TwoSockets() {
  const SysfsTree tree;
  tree.AddCpus({.sockets = 2, .caches = 2});
  return ReadCpuTopology(Sysfs(tree.path()));
}

TEST(PackCpus, KeepsToWholeCoresAndOneCache) {
  const CpuTopology topology = TwoSockets();
  for (const auto& [free, count, expected] :
       {std::tuple("0-31", 4, "0-1,16-17"),
        // The fullest cache that has room.
        std::tuple("0-5,16-21", 4, "4-5,20-21"),
        std::tuple("0-5,16-21", 6, "0-2,16-18"),
        // A whole core before two strays, and a stray before a broken core.
        std::tuple("0-1,4-7,20-23", 2, "4,20"),
        std::tuple("0-1,3,16-17", 3, "0,3,16"),
        // One socket, and a whole cache of it.
        std::tuple("1-3,8-15,17-19,24-31", 10, "8-12,24-28"),
        std::tuple("0-31", 18, "0-8,16-24")})
    EXPECT_EQ(FormatCpuList(PackCpus(topology, CpusIn(free), count)), expected)
        << count << " of " << free;
}

TEST(PackCpus, AlwaysGivesTheCountFromWhatIsFree) {
  const CpuTopology topology = TwoSockets();
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the same cases each time.
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    CpuSet free;
    for (const int cpu : topology.Online()) {
      if (random() % 4 != 0) free.insert(cpu);
    }
    const size_t count = 1 + random() % 32;
    const CpuSet taken = PackCpus(topology, free, count);
    ASSERT_EQ(taken.size(), std::min(count, free.size()));
    ASSERT_THAT(Without(taken, free), IsEmpty());
    const CpuSet whole =
        PackCpus(topology, topology.WholeCores(free), count * 2);
    ASSERT_EQ(topology.WholeCores(whole), whole);
  }
}

}  // namespace
}  // namespace drawbridge
