#include "unprivileged-agent/cpu/cpu_topology.h"

#include <string>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "base/cpu_set.h"
#include "base/sysfs.h"
#include "base/testing/sysfs_tree.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;
using ::testing::SizeIs;

class CpuTopologyTest : public ::testing::Test {
 protected:
  CpuTopology Read() const { return ReadCpuTopology(Sysfs(tree_.path())); }
  void Set(const std::string& file, const std::string& value) const {
    tree_.Write("sys/devices/system/cpu/" + file, value);
  }

  SysfsTree tree_;
};

TEST_F(CpuTopologyTest, KnowsACoreByItsSiblingsAndNotItsId) {
  tree_.AddCpus({.nodes = 2, .cores = 2, .threads = 4});
  const CpuTopology topology = Read();
  EXPECT_EQ(topology.cpus.at(0).core_id, topology.cpus.at(2).core_id);
  EXPECT_THAT(topology.cores, SizeIs(4));
  EXPECT_THAT(topology.cores.at(2), ElementsAre(2, 6, 10, 14));
  EXPECT_EQ(topology.cpus.at(14).numa_node, 1);
}

TEST_F(CpuTopologyTest, LeavesOutOfflineCpusAlsoAsSiblings) {
  tree_.AddCpus({.cores = 2});
  Set("online", "1-3\n");
  const CpuTopology topology = Read();
  EXPECT_THAT(topology.cores,
              ElementsAre(Pair(1, CpuSet{1, 3}), Pair(2, CpuSet{2})));
  EXPECT_EQ(topology.WholeCores({1, 2}), CpuSet{2});
}

TEST_F(CpuTopologyTest, DoesWithMasksAndWithoutCachesOrNuma) {
  Set("online", "0,32-33");
  for (const std::string cpu : {"cpu32", "cpu33"}) {
    Set(cpu + "/cache/index2/level", "3");
    Set(cpu + "/cache/index2/shared_cpu_map", "00000003,00000000");
  }
  Set("cpu0/topology/physical_package_id", "-1");
  const CpuTopology topology = Read();
  EXPECT_EQ(topology.cpus.at(33).l3_id, 32);
  EXPECT_EQ(topology.cpus.at(0).l3_id, -1);
  EXPECT_EQ(topology.cpus.at(0).socket, 0);
  EXPECT_EQ(topology.cpus.at(0).numa_node, -1);
  EXPECT_FALSE(topology.HasSmt());
}

TEST_F(CpuTopologyTest, TellsHybridCoresApartInEachWay) {
  tree_.AddCpus({.cores = 2});
  Set("online", "0-2");
  // One thread alone does not make a core small.
  EXPECT_EQ(Read().cpus.at(1).type, "standard");
  for (const auto& [file, big, small] :
       {std::tuple("cpufreq/base_frequency", "1900000", "1400000"),
        std::tuple("cpu_capacity", "1024", "400")}) {
    Set(absl::StrCat("cpu0/", file), big);
    Set(absl::StrCat("cpu1/", file), small);
    EXPECT_EQ(Read().cpus.at(0).type + " " + Read().cpus.at(1).type,
              "p-core e-core");
    Set(absl::StrCat("cpu1/", file), big);
    EXPECT_EQ(Read().cpus.at(1).type, "standard");
  }
  tree_.Write("sys/devices/cpu_atom/cpus", "1\n");
  EXPECT_EQ(Read().cpus.at(1).type, "e-core");
}

}  // namespace
}  // namespace drawbridge
