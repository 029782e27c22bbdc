// An input is the path of a file in a made-up tree, a newline, and what that
// file is to hold.

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/change_signal.h"
#include "base/files.h"
#include "base/sysfs.h"
#include "base/testing/sysfs_tree.h"
#include "glog/logging.h"
#include "privileged-helper/journal/journal.h"
#include "privileged-helper/node/grants/grant_journal.h"
#include "proto/device.pb.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"
#include "settings/node_config.h"
#include "settings/vendor_cdi.h"
#include "tests/fuzz/targets.h"
#include "unprivileged-agent/cli/machine_devices.h"
#include "unprivileged-agent/dev/built_in_handlers.h"
#include "unprivileged-agent/dev/external_handlers.h"
#include "unprivileged-agent/dev/udev_rule.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/devices/pci.h"
#include "unprivileged-agent/devices/publishing.h"
#include "unprivileged-agent/devices/topology.h"
#include "unprivileged-agent/families/families.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

void AddMachine(const SysfsTree& tree) {
  const std::string card = "pci0000:80/0000:81:00.0";
  tree.AddCpus({.nodes = 2, .cores = 1, .threads = 1});
  tree.Write("sys/devices/system/node/node0/distance", "10 20");
  tree.AddPciFunction(card, {{"vendor", "0x15b3"},
                             {"device", "0x101b"},
                             {"numa_node", "0"},
                             {"sriov_numvfs", "0"}});
  tree.AddLink("ib0", card,
               {{"type", "1"},
                {"mtu", "1500"},
                {"flags", "0x1003"},
                {"address", "02:00:00:00:00:01"},
                {"dev_port", "0"},
                {"phys_port_name", "p0"},
                {"ifindex", "2"},
                {"uevent", "IFINDEX=2"}});
  tree.AddRdmaDevice("mlx5_0", card, {"InfiniBand"});
  tree.Write("sys/class/infiniband/mlx5_0/ports/1/gids/0",
             "fe80:0000:0000:0000:0002:c903:0000:0001");
  tree.Write("sys/class/infiniband/mlx5_0/fw_ver", "20.31.1014");
  tree.AddPciFunction("pci0000:80/0000:82:00.0", {{"vendor", "0x10de"}});
  tree.Symlink("sys/devices/pci0000:80/0000:82:00.0/driver",
               "../../../bus/pci/drivers/nvidia");
  tree.Write("proc/driver/nvidia/gpus/0000:82:00.0/information",
             "Model: H100\nGPU UUID: GPU-1\nDevice Minor: 0\n");
  tree.Write("proc/driver/nvidia/version", "NVRM version: NVIDIA 550.54.15 x");
  tree.Write("proc/net/route",
             "eth0\t00000000\t010200C0\t0003\t0\t0\t100\t00000000\n");
  tree.Write("run/udev/data/n2", "E:ID_SERIAL=1\nG:tag\n");
}

void ReadMachine(const std::string& root) {
  const v1::NodeConfig config =
      ParseNodeConfig("{gpu: {enabled: true}, topology: {numaList: true}}", "",
                      "")
          .value();
  const v1::Inventory list = DiscoverDevices({.sysroot = root}, config).value();
  for (const auto& family : AllFamilies(config, root)) {
    DeviceNames names;
    // Whatever the files say, the API server must be able to read it.
    for (const Json& device :
         SliceDevices(NamedOffers(*family, list, &names,
                                  NumaRules(config.topology(), Sysfs(root))),
                      "driver"))
      CHECK(!device.dump().empty());
  }
  FindByUdevRules(
      {.udev_rules =
           {ParseUdevRule(
                R"(ENV{ID_SERIAL}=="?*", TAG=="tag", ATTRS{vendor}=="0x*")")
                .value()}},
      root);
}

void AddOtherFiles(const SysfsTree& tree) {
  tree.Write("other/pci.ids",
             "# Names\n15b3  Mellanox\n\t101b  ConnectX-6\n\t\t15b3 0001  "
             "Card\nC 00  Class\n");
  tree.Write("other/cdi/nvidia.yaml",
             "kind: nvidia.com/gpu\ndevices:\n- name: GPU-1\n  containerEdits: "
             "{deviceNodes: [{path: /dev/nvidia0}]}\n");
  tree.Write("other/names.json",
             R"({"formatVersion":1,"names":{"a":"2#link/a"}})");
  tree.Write(
      "other/handlers.json",
      R"({"formatVersion":1,"handlers":[{"name":"h","endpoint":"h.sock","tcp":false}]})");
  std::filesystem::copy("tests/formats/version-1", tree.Path("journals"),
                        std::filesystem::copy_options::recursive);
}

void ReadOtherFiles(const std::string& folder) {
  PciNames({folder + "/pci.ids"}).Find("15b3", "101b");
  v1::Gpu gpu;
  gpu.add_nodes("/dev/nvidia0");
  google::protobuf::RepeatedPtrField<std::string> kinds;
  kinds.Add("nvidia.com/gpu");
  FindVendorCdiDevice({folder + "/cdi"}, kinds, gpu, {});
  if (DeviceNames names; names.Open(folder + "/names.json").ok())
    names.Find("a");
  ChangeSignal changes;
  const ExternalHandlers handlers(folder, folder + "/handlers.json", &changes);
}

void ReadJournal(const std::string& folder) {
  ChangeSignal changes;
  const absl::Status status =
      folder.ends_with("grants")
          ? GrantJournal(&changes).Open(folder)
          : Journal<v1::LeaseRecord>(&changes).Open(folder);
  CHECK(status.ok() ||
        absl::StrContains(status.message(), "has format version"))
      << status;
}

}  // namespace

FuzzTarget FilesTarget() {
  auto tree = std::make_shared<SysfsTree>();
  AddMachine(*tree);
  AddOtherFiles(*tree);
  std::map<std::string, std::string> originals;
  std::vector<std::string> seeds;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(tree->path())) {
    if (!entry.is_regular_file()) continue;
    const std::string path = entry.path().lexically_relative(tree->path());
    originals[path] = ReadFile(entry.path()).value();
    seeds.push_back(absl::StrCat(path, "\n", originals[path]));
  }
  return {seeds, [tree, originals](const std::string& input) {
            const std::string path = input.substr(0, input.find('\n'));
            if (path == input || !originals.contains(path)) return;
            const std::filesystem::path file =
                tree->Write(path, input.substr(path.size() + 1));
            if (path.starts_with("journals/")) {
              if (file.parent_path() != tree->Path("journals"))
                ReadJournal(file.parent_path());
            } else if (path.starts_with("other/")) {
              ReadOtherFiles(tree->Path("other"));
            } else {
              ReadMachine(tree->path());
            }
            tree->Write(path, originals.at(path));
          }};
}

}  // namespace drawbridge
