#include "unprivileged-agent/cli/machine_devices.h"

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/sysfs.h"
#include "base/testing/sysfs_tree.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "settings/node_config.h"
#include "unprivileged-agent/cli/topology_tree.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/publishing.h"
#include "unprivileged-agent/gpu/gpu_family.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::Key;
using ::testing::SizeIs;

// A captured machine of two NUMA nodes, through discovery to slices.
class MachineTest : public ::testing::Test {
 protected:
  MachineTest() { tree_.AddCpus({.sockets = 2, .cores = 2}); }

  void AddFunction(const std::string& address, const std::string& vendor,
                   SysfsTree::Files files = {}) const {
    files.insert(
        {{"vendor", vendor}, {"device", "0xfffe"}, {"numa_node", "1"}});
    tree_.AddPciFunction("pci0000:80/" + address, files);
  }

  void AddNvidia(const std::string& address, const std::string& more) const {
    AddFunction(address, "0x10de");
    tree_.Write(
        "proc/driver/nvidia/gpus/" + address + "/information",
        "Model: \t\t NVIDIA H200\nBus Location: \t " + address + "\n" + more);
    tree_.Write("proc/driver/nvidia/version",
                "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  "
                "580.178.04  Release\n");
  }

  v1::Inventory Devices(const std::string& config = "") const {
    return DiscoverDevices({.sysroot = tree_.path()},
                           ParseNodeConfig(config, "", "").value())
        .value();
  }

  // By name, each GPU's attributes and capacities without their domains.
  Json Gpus(const std::string& text = "") const {
    const v1::NodeConfig config = ParseNodeConfig(text, "", "").value();
    DeviceNames names;
    Json gpus = Json::object();
    for (const Json& device : SliceDevices(
             NamedOffers(GpuFamily(config.gpu(), tree_.path()), Devices(text),
                         &names, {config.topology(), Sysfs(tree_.path())}),
             "d")) {
      for (const char* kind : {"attributes", "capacity"}) {
        for (const auto& entry : JsonAt(device, kind).items())
          gpus[TextAt(device, "name")]
              [entry.key().substr(entry.key().find('/') + 1)] =
                  entry.value().front();
      }
    }
    return gpus;
  }

  std::string NodesOf(const std::string& id) const {
    const v1::Inventory list = Devices();
    const v1::Gpu& gpu = *std::ranges::find(list.gpus(), id, &v1::Gpu::id);
    return absl::StrCat(absl::StrJoin(gpu.nodes(), " "), " + ",
                        absl::StrJoin(gpu.optional_nodes(), " "));
  }

  SysfsTree tree_;
};

TEST_F(MachineTest, AnNvidiaGpuNeedsNoDrmNode) {
  AddNvidia("0000:81:00.0",
            "GPU UUID: \t GPU-1234\nDevice Minor: \t 3\nGPU Excluded:\t No\n");
  AddNvidia("0000:82:00.0", "Device Minor: \t 4\nGPU Excluded:\t Yes\n");
  AddNvidia("0000:83:00.0", "");
  const Json gpus = Gpus();
  ASSERT_THAT(gpus, SizeIs(1));
  Json gpu = gpus["pci-0000-81-00-0"];
  gpu.erase("pciVendor");
  EXPECT_EQ(
      gpu,
      Json::parse(
          R"({"type": "gpu", "vendor": "nvidia", "model": "NVIDIA H200", "uuid": "GPU-1234",
    "driverVersion": "580.178.4", "kernelDriver": "nvidia", "numaNode": 1, "pcieRoot": "pci0000:80",
    "pciBusID": "0000:81:00.0", "pciAddress": "0000:81:00.0", "pciVendorID": "10de", "pciDeviceID": "fffe"})"));
  EXPECT_EQ(NodesOf("gpu/0000:81:00.0"),
            "/dev/nvidia3 /dev/nvidiactl /dev/nvidia-uvm + "
            "/dev/nvidia-uvm-tools /dev/nvidia-modeset");
}

TEST_F(MachineTest, AmdIntelAndAcceleratorsButNoConsoleChip) {
  AddFunction("0000:81:00.0", "0x1002",
              {{"mem_info_vram_total", "68719476736"},
               {"unique_id", "abc"},
               {"product_name", "MI210"}});
  AddFunction("0000:82:00.0", "0x8086",
              {{"tile0/physical_vram_size_bytes", "0x0000000400000000"}});
  AddFunction("0000:83:00.0", "0x1da3");
  AddFunction("0000:84:00.0", "0x1a03");
  for (const auto& [name, slot] :
       {std::pair("card1", "81"), std::pair("card1-DP-1", "81"),
        std::pair("renderD128", "81"), std::pair("renderD129", "82"),
        std::pair("card0", "84")})
    tree_.AddToClass("drm", name,
                     absl::StrCat("pci0000:80/0000:", slot, ":00.0"));
  tree_.AddToClass("accel", "accel0", "pci0000:80/0000:83:00.0");
  tree_.AddToClass("drm", "renderD130", "platform/vgem");
  tree_.AddToClass("kfd", "kfd", "virtual");

  const Json gpus = Gpus();
  EXPECT_THAT(gpus, SizeIs(3));
  EXPECT_EQ(absl::StrCat(TextAt(gpus, "pci-0000-81-00-0.model"), " ",
                         TextAt(gpus, "pci-0000-81-00-0.memory")),
            "MI210 64Gi");
  EXPECT_EQ(TextAt(gpus, "pci-0000-82-00-0.memory"), "16Gi");
  EXPECT_EQ(TextAt(gpus, "pci-0000-83-00-0.type"), "accelerator");
  EXPECT_EQ(NodesOf("gpu/0000:81:00.0"),
            "/dev/dri/renderD128 /dev/kfd + /dev/dri/card1");
  EXPECT_EQ(NodesOf("gpu/0000:83:00.0"),
            "/dev/accel/accel0 + /dev/accel/accel_controlD0");
  EXPECT_THAT(Gpus("gpu: {shares: 2, exclude: [{pciAddress: '0000:8[23]:*'}]}")
                  .get<Json::object_t>(),
              ElementsAre(Key("pci-0000-81-00-0-share1"),
                          Key("pci-0000-81-00-0-share2")));
}

TEST_F(MachineTest, AnUnknownNumaNodeIsZeroOnlyOnRequestAndWithOneNode) {
  AddNvidia("0000:81:00.0", "Device Minor: 0");
  tree_.Write("sys/devices/pci0000:80/0000:81:00.0/numa_node", "-1");
  const std::string option = "topology: {assumeSingleNumaNode: true}";
  EXPECT_FALSE(Gpus(option).front().contains("numaNode"));
  std::filesystem::remove_all(tree_.Path("sys/devices/system/node/node1"));
  EXPECT_FALSE(Gpus().front().contains("numaNode"));
  EXPECT_EQ(Gpus(option).front()["numaNode"], 0);
}

TEST_F(MachineTest, ANumaListHasTheNearestNodesOfTheSameSocket) {
  tree_.AddCpus({.sockets = 2, .nodes = 2, .cores = 1});
  tree_.Write("sys/devices/system/node/node250/cpulist", "\n");
  AddNvidia("0000:81:00.0", "Device Minor: 0");
  EXPECT_EQ(Gpus("topology: {numaList: true}").front()["numaNode"], Json({1}));
  tree_.Write("sys/devices/system/node/node1/distance", "12 10 12 32 12\n");
  EXPECT_EQ(Gpus("topology: {numaList: true}").front()["numaNode"],
            Json({1, 0, 250}));
}

TEST_F(MachineTest, IsDrawnAsATree) {
  tree_.Write("sys/devices/system/node/node250/cpulist", "\n");
  AddNvidia("0000:81:00.0", "Device Minor: 0");
  AddFunction("0000:82:00.0", "0xfffe");
  tree_.AddRdmaDevice("mlx5_0", "pci0000:80/0000:82:00.0", {"InfiniBand"});
  tree_.AddPciFunction("pci0000:00/0000:01:00.0", {{"numa_node", "-1"}});
  tree_.AddLink("eth\x1b", "pci0000:00/0000:01:00.0");
  EXPECT_EQ(DrawTopology(tree_.path(), Devices()),
            R"(Machine: 8 CPUs, 4 cores, 2 sockets, 3 NUMA nodes
|-- NUMA node 0
|   `-- CPUs 0-1,4-5: 2 cores, socket 0
|-- NUMA node 1
|   |-- CPUs 2-3,6-7: 2 cores, socket 1
|   `-- PCIe root pci0000:80
|       |-- NIC pci-0000-82-00-0: mlx5_0, InfiniBand, 100 Gb/s
|       `-- GPU pci-0000-81-00-0: NVIDIA H200, /dev/nvidia0
|-- NUMA node 250: no CPUs
`-- NUMA node unknown
    `-- PCIe root pci0000:00
        `-- NIC pci-0000-01-00-0: eth\x1b
)");
}

}  // namespace
}  // namespace drawbridge
