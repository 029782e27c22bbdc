#include "base/testing/sysfs_tree.h"

#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/cpu_set.h"

namespace drawbridge {

void SysfsTree::AddPciFunction(const std::string& parent,
                               const Files& files) const {
  Write(absl::StrCat("sys/devices/", parent, "/class"), "0x020000\n");
  for (const auto& [file, contents] : files)
    Write(absl::StrCat("sys/devices/", parent, "/", file), contents + "\n");
  Symlink("sys/bus/pci/devices/" +
              std::filesystem::path(parent).filename().string(),
          "../../../devices/" + parent);
}

std::string SysfsTree::AddToClass(const std::string& kind,
                                  const std::string& name,
                                  const std::string& parent,
                                  const Files& files) const {
  const std::string folder =
      absl::StrCat("devices/", parent, "/", kind, "/", name);
  Write(absl::StrCat("sys/", folder, "/subsystem"), kind);
  for (const auto& [file, contents] : files)
    Write(absl::StrCat("sys/", folder, "/", file), contents + "\n");
  if (parent != "virtual")
    Symlink(absl::StrCat("sys/", folder, "/device"), "../..");
  Symlink(absl::StrCat("sys/class/", kind, "/", name), "../../" + folder);
  return "sys/" + folder;
}

void SysfsTree::AddCpus(const CpuShape& shape) const {
  const int cores_per_node = shape.caches * shape.cores;
  const int cores = shape.sockets * shape.nodes * cores_per_node;
  // The CPUs of the run of `size` cores that `core` is in.
  auto group = [&](int core, int size) {
    CpuSet cpus;
    for (int cpu = 0; cpu < cores * shape.threads; ++cpu) {
      if (cpu % cores / size == core / size) cpus.insert(cpu);
    }
    return FormatCpuList(cpus);
  };
  Write("sys/devices/system/cpu/online", group(0, cores));
  for (int cpu = 0; cpu < cores * shape.threads; ++cpu) {
    const int core = cpu % cores;
    const int node = core / cores_per_node;
    Write(absl::StrCat("sys/devices/system/node/node", node, "/cpulist"),
          group(core, cores_per_node));
    for (const auto& [file, contents] : Files{
             {"topology/physical_package_id", absl::StrCat(node / shape.nodes)},
             {"topology/core_id", absl::StrCat(core % cores_per_node)},
             {"topology/thread_siblings_list", group(core, 1)},
             {"cache/index3/level", "3"},
             {"cache/index3/id", absl::StrCat(core / shape.cores)},
             {"cache/index3/shared_cpu_list", group(core, shape.cores)}})
      Write(absl::StrCat("sys/devices/system/cpu/cpu", cpu, "/", file),
            contents + "\n");
  }
}

void SysfsTree::AddLink(const std::string& name, const std::string& parent,
                        const Files& files) const {
  AddToClass("net", name, parent, files);
}

void SysfsTree::AddRdmaDevice(const std::string& name,
                              const std::string& parent,
                              const std::vector<std::string>& link_layers,
                              int first_node) const {
  const std::string folder = AddToClass("infiniband", name, parent,
                                        {{"node_guid", "0002:c903:0000:0001"}});
  AddToClass("infiniband_verbs", absl::StrCat("uverbs", first_node), parent,
             {{"ibdev", name}});
  int port = 0;
  for (const std::string& link_layer : link_layers) {
    for (const char* kind : {"umad", "issm"})
      AddToClass("infiniband_mad", absl::StrCat(kind, first_node + port),
                 parent, {{"ibdev", name}, {"port", absl::StrCat(port + 1)}});
    ++port;
    for (const auto& [file, contents] :
         Files{{"link_layer", link_layer},
               {"state", "4: ACTIVE"},
               {"rate", "100 Gb/sec (4X EDR)"}}) {
      Write(absl::StrCat(folder, "/ports/", port, "/", file), contents + "\n");
    }
  }
}

}  // namespace drawbridge
