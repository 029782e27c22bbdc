#include "unprivileged-agent/cpu/cpu_family.h"

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/cpu_set.h"
#include "base/sysfs.h"
#include "base/testing/sysfs_tree.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "settings/node_config.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/cpu/cpu_choice.h"
#include "unprivileged-agent/cpu/cpu_layout.h"
#include "unprivileged-agent/devices/publishing.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::StartsWith;

// Two sockets, 0-3,8-11 and 4-7,12-15, each with two caches of two cores.
class CpuFamilyTest : public ::testing::Test {
 protected:
  CpuFamilyTest() {
    tree_.AddCpus({.sockets = 2, .caches = 2, .cores = 2});
    pool_.set_cpus("0-15");
    pool_.set_memory_nodes("0-1");
  }

  static v1::CpuConfig Config(const std::string& text) {
    return ParseNodeConfig("cpu: {driverName: dra.cpu, " + text + "}", "", "")
        ->cpu();
  }

  std::vector<Json> Published(const std::string& config) const {
    v1::Inventory inventory;
    *inventory.mutable_cpus() = pool_;
    return SliceDevices(
        CpuFamily(Config(config), Sysfs(tree_.path())).Offers(inventory),
        "dra.cpu");
  }

  std::string Layout(const std::string& config) const {
    const absl::StatusOr<std::vector<CpuDevice>> layout =
        CpuFamily(Config(config), Sysfs(tree_.path())).Layout(pool_);
    if (!layout.ok()) return std::string(layout.status().message());
    return absl::StrJoin(
        *layout, " ", [](std::string* out, const CpuDevice& device) {
          absl::StrAppend(out, device.name, "=", FormatCpuList(device.cpus));
        });
  }

  void Hold(const std::string& device, const std::string& cpus) {
    v1::CpuPool::Assignment* assignment = pool_.add_assignments();
    assignment->set_device_id("cpus/" + device);
    assignment->mutable_grant()->set_cpus(cpus);
  }

  static AllocatedDevice Share(const std::string& device,
                               const std::string& amount,
                               const Json& settings = Json::object()) {
    return {.request = device + amount,
            .name = device,
            .configs = {Json{{"cpuConfig", settings}}},
            .consumed_capacity = {{"dra.cpu/cpu", amount}}};
  }

  // "CPUS@MEMORY_NODES" for each device, or the failure.
  std::string Choose(const std::string& config,
                     const std::vector<AllocatedDevice>& devices) const {
    const CpuFamily family(Config(config), Sysfs(tree_.path()));
    const absl::StatusOr<std::vector<v1::CpuGrant>> grants =
        ChooseCpus(Config(config), *family.Topology(),
                   family.Layout(pool_).value(), pool_, devices);
    if (!grants.ok()) return grants.status().ToString();
    return absl::StrJoin(
        *grants, " ", [](std::string* out, const v1::CpuGrant& grant) {
          absl::StrAppend(out, grant.cpus(), "@", grant.memory_nodes());
        });
  }

  SysfsTree tree_;
  v1::CpuPool pool_;
};

TEST_F(CpuFamilyTest, PublishesACpuAsDraDriverCpuDoes) {
  EXPECT_EQ(Published("").at(9),
            Json::parse(R"({"name": "cpudev009", "attributes": {
    "dra.cpu/cpuID": {"int": 12}, "dra.cpu/coreID": {"int": 0}, "dra.cpu/coreType": {"string": "standard"},
    "dra.cpu/cacheL3ID": {"int": 2}, "dra.cpu/socketID": {"int": 1}, "dra.cpu/smtEnabled": {"bool": true},
    "dra.cpu/numaNodeID": {"int": 1}, "dra.net/numaNode": {"int": 1}, "resource.kubernetes.io/numaNode": {"int": 1}}})"));
}

TEST_F(CpuFamilyTest, PublishesAGroupAsDraDriverCpuDoes) {
  tree_.Write("sys/devices/pci0000:80/pci_bus/0000:80/cpulistaffinity", "4-7");
  EXPECT_EQ(Published("mode: grouped, groupBy: machine, nodeAllocatable: true, "
                      "pcieRoots: true")
                .at(0),
            Json::parse(R"({
    "name": "cpudevmachine", "allowMultipleAllocations": true, "capacity": {"dra.cpu/cpu": {"value": "16"}},
    "attributes": {"dra.cpu/numCPUs": {"int": 16}, "dra.cpu/smtEnabled": {"bool": true},
      "resource.kubernetes.io/pcieRoot": {"strings": ["pci0000:80"]}},
    "nodeAllocatableResources": {"cpu": {"mapping": {"capacityKey": "dra.cpu/cpu", "capacityMultiplier": "1"}}}})"));
  EXPECT_EQ(JsonAt(Published("mode: cache, nodeAllocatable: true").at(0),
                   "nodeAllocatableResources.cpu.mapping.deviceMultiplier"),
            "4");
}

TEST_F(CpuFamilyTest, FindsAPcieRootBelowAPlatformDevice) {
  for (const std::string bus :
       {"pci_bus/0001:00", "0001:00:01.0/pci_bus/0001:01"}) {
    const std::string folder = "devices/platform/a.pcie/pci0001:00/" + bus;
    tree_.Write("sys/" + folder + "/cpulistaffinity", "0-3");
    tree_.Symlink("sys/class/pci_bus/" + bus.substr(bus.rfind('/') + 1),
                  "../../" + folder);
  }
  EXPECT_EQ(Published("mode: grouped, groupBy: machine, pcieRoots: true")
                .at(0)
                .at("attributes")
                .at("resource.kubernetes.io/pcieRoot"),
            Json::parse(R"({"strings": ["pci0001:00"]})"));
}

TEST_F(CpuFamilyTest, DividesWhatIsOfferedByMode) {
  pool_.set_cpus("1-2,8-10");
  EXPECT_EQ(Layout(""),
            "cpudev000=8 cpudev001=1 cpudev002=9 cpudev003=2 cpudev004=10");
  EXPECT_EQ(Layout("mode: grouped"), "cpudevnuma000=1-2,8-10");
  EXPECT_EQ(Layout("mode: grouped, groupBy: socket, wholeCoresOnly: true"),
            "cpudevsocket000=1-2,9-10");
  EXPECT_EQ(Layout("mode: core"),
            "cpudevcore000=8 cpudevcore001=1,9 cpudevcore002=2,10");
  EXPECT_EQ(Layout("mode: cache"), "cpudevcache000=1,8-9 cpudevcache002=2,10");
  EXPECT_THAT(Layout("mode: numanode"), HasSubstr("would leave no CPU"));
  pool_.set_has_spare(true);
  EXPECT_EQ(Layout("mode: numanode"), "cpudevnode000=1-2,8-10");
}

TEST_F(CpuFamilyTest, OffersNothingNewUnderAClaimOfAnotherLayout) {
  Hold("cpudev001", "8");
  EXPECT_THAT(Published(""), SizeIs(16));
  EXPECT_THAT(Published("mode: core"), IsEmpty());
  pool_.set_cpus("1-15");
  EXPECT_THAT(Layout(""), HasSubstr("holds the CPUs 8 under another mode"));
}

TEST_F(CpuFamilyTest, ChoosesAroundOtherClaimsAndBindsMemoryOnRequest) {
  Hold("cpudevnuma001", "4,12");
  EXPECT_EQ(Choose("mode: grouped",
                   {Share("cpudevnuma001", "2"),
                    Share("cpudevnuma001", "4000m", {{"bindMemory", true}})}),
            "5,13@ 6-7,14-15@1");
  EXPECT_THAT(Choose("mode: grouped", {Share("cpudevnuma001", "7")}),
              StartsWith("ABORTED: other claims hold the CPUs 4,12"));
  EXPECT_THAT(Choose("mode: grouped", {Share("cpudevnuma001", "1500m")}),
              HasSubstr("whole number"));
  pool_.set_memory_nodes("0");
  EXPECT_THAT(Choose("mode: grouped",
                     {Share("cpudevnuma001", "2", {{"bindMemory", true}})}),
              HasSubstr("no memory on the NUMA node 1"));
}

TEST_F(CpuFamilyTest, GivesANamedCpusetExactlyOrNotAtAll) {
  const std::string mode = "mode: grouped, groupBy: machine";
  auto named = [](const char* cpus) {
    return Share("cpudevmachine", "2", {{"cpuset", cpus}});
  };
  EXPECT_EQ(Choose(mode, {Share("cpudevmachine", "1"), named("0,7")}),
            "8@ 0,7@");
  EXPECT_THAT(Choose(mode, {named("0-2")}),
              HasSubstr("is not what was allocated"));
  EXPECT_THAT(Choose(mode, {named("15-16")}),
              HasSubstr("must name 2 of the CPUs"));
  Hold("cpudevmachine", "7");
  EXPECT_THAT(Choose(mode, {named("0,7")}), StartsWith("ABORTED"));
}

TEST_F(CpuFamilyTest, CanInsistOnWholeCores) {
  const AllocatedDevice first{.name = "cpudev000"};
  EXPECT_EQ(Choose("wholeCoresOnly: true", {first, {.name = "cpudev001"}}),
            "0@ 8@");
  EXPECT_THAT(Choose("wholeCoresOnly: true", {first, {.name = "cpudev002"}}),
              HasSubstr("CPUs 0-1 would come without their siblings"));
  EXPECT_THAT(Choose("wholeCoresOnly: true, mode: grouped",
                     {Share("cpudevnuma000", "3")}),
              HasSubstr("only whole cores"));
}

}  // namespace
}  // namespace drawbridge
