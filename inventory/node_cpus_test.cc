#include "inventory/node_cpus.h"

#include <string>

#include "base/cpu_set.h"
#include "base/testing/scratch_directory.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "settings/testing/node_config_of.h"

namespace drawbridge {
namespace {

using ::testing::HasSubstr;

NodeCpus Read(const ScratchDirectory& node, const std::string& config = "") {
  return ReadNodeCpus(NodeConfigOf(config).cpu(), node.path(),
                      node.Path("state"));
}

TEST(NodeCpus, AreThoseOfItsCgroupInEitherVersion) {
  for (const char* file :
       {"cpuset.cpus.effective", "cpuset/cpuset.effective_cpus"}) {
    const ScratchDirectory node;
    node.Write(file, "4-11\n");
    EXPECT_EQ(Read(node).offered, CpusIn("4-11"));
    const NodeCpus cpus =
        Read(node, "cpu: {allowedCpus: 0-7, reservedCpus: '0,4,11'}");
    EXPECT_EQ(cpus.offered, CpusIn("5-7"));
    EXPECT_EQ(cpus.spare, CpusIn("4"));
    EXPECT_EQ(cpus.withheld, "");
    EXPECT_THAT(Read(node, "cpu: {allowedCpus: 0-3}").withheld,
                HasSubstr("CPUs (4-11)"));
  }
}

TEST(NodeCpus, AreWithheldWithoutCpusetOrBesideTheStaticManager) {
  const ScratchDirectory node;
  EXPECT_THAT(Read(node).withheld, HasSubstr("no cpuset controller"));
  node.Write("cpuset.cpus.effective", "0-3\n");
  node.Write("state", R"({"policyName":"none","defaultCpuSet":""})");
  EXPECT_EQ(Read(node).withheld, "");
  node.Write("state", R"({"policyName":"static","defaultCpuSet":"0-3"})");
  EXPECT_THAT(Read(node).withheld, HasSubstr("static CPU manager"));
}

}  // namespace
}  // namespace drawbridge
