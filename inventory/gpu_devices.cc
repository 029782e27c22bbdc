#include "inventory/gpu_devices.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/files.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "inventory/device_nodes.h"
#include "inventory/scan_facts.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/selectors.h"

namespace drawbridge {
namespace {

constexpr char kNvidiaFolder[] = "/proc/driver/nvidia/gpus";

using GpusByPlace = std::map<std::string, v1::Gpu>;

// The number in a name such as "renderD128"; empty for "card0-DP-1".
std::string NumberAfter(absl::string_view prefix, absl::string_view name) {
  return absl::ConsumePrefix(&name, prefix) &&
                 std::ranges::all_of(name, absl::ascii_isdigit)
             ? std::string(name)
             : "";
}

void AddNvidiaGpu(const std::string& folder, const std::string& address,
                  GpusByPlace* gpus) {
  std::map<std::string, std::string> facts;
  for (absl::string_view line :
       absl::StrSplit(ReadValue(folder + "/information"), '\n')) {
    const size_t colon = line.find(':');
    facts[std::string(line.substr(0, colon))] =
        Printable(absl::StripAsciiWhitespace(line.substr(colon + 1)));
  }
  if (NumberAfter("", facts["Device Minor"]).empty()) return;
  v1::Gpu* gpu = &(*gpus)[address];
  if (facts["GPU Excluded"] == "Yes")
    gpu->set_withheld("NVIDIA's driver excludes it");
  gpu->set_model(facts["Model"]);
  // Until the GPU is first opened, the driver can show question marks.
  if (!absl::StrContains(facts["GPU UUID"], '?'))
    gpu->set_uuid(facts["GPU UUID"]);
  gpu->add_nodes("/dev/nvidia" + facts["Device Minor"]);
  gpu->add_nodes("/dev/nvidiactl");
  gpu->add_nodes("/dev/nvidia-uvm");
  gpu->add_optional_nodes("/dev/nvidia-uvm-tools");
  gpu->add_optional_nodes("/dev/nvidia-modeset");
}

void AddNode(const std::string& name, v1::Gpu* gpu) {
  if (!NumberAfter("card", name).empty())
    gpu->add_optional_nodes("/dev/dri/" + name);
  if (!NumberAfter("renderD", name).empty())
    *(gpu->nodes().empty() ? gpu->add_nodes() : gpu->add_optional_nodes()) =
        "/dev/dri/" + name;
  if (const std::string number = NumberAfter("accel", name); !number.empty()) {
    gpu->set_is_accelerator(true);
    gpu->add_nodes("/dev/accel/" + name);
    gpu->add_optional_nodes("/dev/accel/accel_controlD" + number);
  }
}

// The names of the DRM and accelerator nodes, by the PCI address of their
// device. Accelerators that are not on PCI are under their own names.
std::map<std::string, std::set<std::string>> NodeNames(const Sysfs& sysfs) {
  std::map<std::string, std::set<std::string>> names;
  for (const std::string kind : {"drm", "accel"}) {
    for (const std::string& address :
         ListDirectory(sysfs.Path("bus/pci/devices"))) {
      for (const std::string& name :
           ListDirectory(sysfs.Path(PciPath(address, kind))))
        names[address].insert(name);
    }
    // Some drivers put a device of their own between the function and the node.
    for (const std::string& name : ListDirectory(sysfs.Path("class/" + kind))) {
      const std::string entry = absl::StrCat("class/", kind, "/", name);
      std::string place =
          kind == "accel" ? sysfs.LinkTargetName(entry + "/device") : "";
      for (absl::string_view part : absl::StrSplit(sysfs.Resolve(entry), '/')) {
        if (IsPciAddress(part)) place = std::string(part);
      }
      if (!place.empty()) names[place].insert(name);
    }
  }
  return names;
}

}  // namespace

std::vector<v1::Gpu> ScanGpus(const std::string& root) {
  const Sysfs sysfs(root);
  GpusByPlace gpus;
  for (const std::string& address : ListDirectory(root + kNvidiaFolder)) {
    if (IsPciAddress(address))
      AddNvidiaGpu(absl::StrCat(root, kNvidiaFolder, "/", address),
                   absl::AsciiStrToLower(address), &gpus);
  }
  for (const auto& [place, names] : NodeNames(sysfs)) {
    for (const std::string& name : names) AddNode(name, &gpus[place]);
  }

  std::vector<v1::Gpu> devices;
  for (auto& [place, device] : gpus) {
    // A server's console chip has a card node, and nothing to compute with.
    if (device.nodes().empty()) continue;
    device.set_id("gpu/" + Printable(place));
    if (IsPciAddress(place)) device.set_pci_address(place);
    AddPciFacts(sysfs, &device);
    // ROCm needs /dev/kfd, which a kernel for graphics alone does not have.
    if (sysfs.Read(PciPath(place, "vendor")) == "0x1002") {
      *(sysfs.Resolve("class/kfd").empty() ? device.add_optional_nodes()
                                           : device.add_nodes()) = "/dev/kfd";
    }
    devices.push_back(std::move(device));
  }
  return devices;
}

std::string GpuFingerprint(const std::string& root) {
  std::string names;
  for (const char* folder : {kNvidiaFolder, "/sys/class/drm",
                             "/sys/class/accel", "/dev/dri", "/dev/accel"})
    absl::StrAppend(&names, absl::StrJoin(ListDirectory(root + folder), " "),
                    "\n");
  // A GPU's UUID can be unknown until the /dev/nvidia* nodes have been made.
  for (const std::string& name : ListDirectory(root + "/dev")) {
    if (name.starts_with("nvidia")) names += name;
  }
  return names;
}

void ApplyGpuRules(const v1::GpuConfig& config, const DeviceNodes* nodes,
                   v1::Gpu* device) {
  if (config.shares() > 1) device->set_shares(config.shares());
  for (int i = 0; nodes != nullptr && i < device->nodes_size(); ++i) {
    if (const absl::Status status = nodes->Find(device->nodes(i)).status();
        absl::IsPermissionDenied(status))
      device->set_withheld(std::string(status.message()));
  }
  if (AnySelectorMatches(config.exclude(),
                         {.pci_address = device->pci_address(),
                          .pci_id = device->pci_id(),
                          .driver = device->driver()}))
    device->set_withheld("matches gpu.exclude");
  if (!config.enabled()) device->set_withheld("gpu.enabled is false");
}

}  // namespace drawbridge
