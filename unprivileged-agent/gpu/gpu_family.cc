#include "unprivileged-agent/gpu/gpu_family.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/files.h"
#include "base/sysfs.h"
#include "proto/device.pb.h"
#include "rules/device_parts.h"
#include "unprivileged-agent/devices/family.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/devices/pci.h"
#include "unprivileged-agent/devices/topology.h"
#include "unprivileged-agent/kube/quantity.h"

namespace drawbridge {
namespace {

std::string VendorOf(const v1::Gpu& gpu, const std::string& vendor_id) {
  if (vendor_id == "10de" || HasNvidiaNode(gpu)) return "nvidia";
  if (vendor_id == "1002" || vendor_id == "1022") return "amd";
  // The second is Gaudi's.
  return vendor_id == "8086" || vendor_id == "1da3" ? "intel" : "other";
}

}  // namespace

std::string GpuDeviceName(const v1::Gpu& device) {
  return device.pci_address().empty()
             ? absl::StrCat("accel-", absl::StripPrefix(device.id(), "gpu/"))
             : PciDeviceName(device.pci_address());
}

std::optional<SemanticVersion> GpuFamily::DriverVersion(
    const std::string& driver) const {
  if (driver == "nvidia") {
    // The version is the first word that starts with a digit.
    for (absl::string_view word : absl::StrSplit(
             ReadValue(sysroot_ + "/proc/driver/nvidia/version"), ' ')) {
      if (std::optional<SemanticVersion> version = ToSemanticVersion(word))
        return version;
    }
  }
  return ToSemanticVersion(
      sysfs_.Read(absl::StrCat("module/", driver, "/version")));
}

// AMD's driver, then Intel's two.
int64_t GpuFamily::MemorySize(const std::string& address) const {
  std::vector<std::string> files = {"mem_info_vram_total",
                                    "tile0/physical_vram_size_bytes"};
  for (const std::string& node :
       ListDirectory(sysfs_.Path(PciPath(address, "drm"))))
    files.push_back(absl::StrCat("drm/", node, "/lmem_total_bytes"));
  for (const std::string& file : files) {
    const std::string text = sysfs_.Read(PciPath(address, file));
    if (int64_t bytes = 0; text.starts_with("0x")
                               ? absl::SimpleHexAtoi(text, &bytes)
                               : absl::SimpleAtoi(text, &bytes))
      return bytes;
  }
  return 0;
}

std::vector<Offer> GpuFamily::Offers(const v1::Inventory& inventory) const {
  std::vector<Offer> offers;
  for (const v1::Gpu& device : inventory.gpus()) {
    if (device.withheld().empty())
      std::ranges::move(Describe(device), std::back_inserter(offers));
  }
  return offers;
}

std::vector<Offer> GpuFamily::Describe(const v1::Gpu& gpu) const {
  if (gpu.nodes().empty()) return {};
  const std::string& address = gpu.pci_address();
  const PciFunction function = ReadPciFunction(sysfs_, address);
  const PciNames::Names names =
      pci_names_.Find(function.vendor_id, function.device_id);
  Offer offer{.device = {gpu.id()},
              .name = GpuDeviceName(gpu),
              .attributes = PciTopology(sysfs_, address),
              .trouble = gpu.missing() ? "the device is gone" : ""};
  // The first of `values` that is known.
  auto add = [&](const char* name, const std::vector<std::string>& values) {
    if (auto known = std::ranges::find_if_not(values, &std::string::empty);
        known != values.end())
      offer.attributes.push_back({name, *known});
  };
  add("type", {gpu.is_accelerator() ? "accelerator" : "gpu"});
  add("vendor", {VendorOf(gpu, function.vendor_id)});
  add("model", {gpu.model(), sysfs_.Read(PciPath(address, "product_name")),
                names.device});
  add("uuid", {gpu.uuid(), sysfs_.Read(PciPath(address, "unique_id"))});
  add("pciAddress", {address});
  add("pciVendorID", {function.vendor_id});
  add("pciDeviceID", {function.device_id});
  add("pciVendor", {names.vendor});
  const std::string driver = HasNvidiaNode(gpu) ? "nvidia" : function.driver;
  add("kernelDriver", {driver});
  if (std::optional<SemanticVersion> version = DriverVersion(driver))
    offer.attributes.push_back({"driverVersion", *version});
  if (const int64_t bytes = MemorySize(address); bytes > 0)
    offer.capacity["memory"] = BytesQuantity(bytes);
  return InShares(offer, gpu.shares());
}

}  // namespace drawbridge
