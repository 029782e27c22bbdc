#include "unprivileged-agent/devices/pci.h"

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/synchronization/mutex.h"
#include "base/sysfs.h"

namespace drawbridge {
namespace {

std::string ReadId(const Sysfs& sysfs, const std::string& path) {
  uint32_t id = 0;
  return absl::SimpleHexAtoi(sysfs.Read(path), &id) && id <= 0xffff
             ? absl::StrFormat("%04x", id)
             : "";
}

int64_t ReadCount(const Sysfs& sysfs, const std::string& path) {
  int64_t count = 0;
  return absl::SimpleAtoi(sysfs.Read(path), &count) ? count : 0;
}

// A vendor's line is "ID  NAME", and its devices follow, each after a tab.
PciNames::Names Search(std::ifstream* file, const std::string& vendor_id,
                       const std::string& device_id) {
  const std::string vendor_start = vendor_id + "  ";
  const std::string device_start = absl::StrCat("\t", device_id, "  ");
  PciNames::Names names;
  for (std::string line; names.device.empty() && std::getline(*file, line);) {
    if (line.empty() || line[0] == '#') continue;
    if (names.vendor.empty()) {
      if (line.starts_with(vendor_start))
        names.vendor = line.substr(vendor_start.size());
    } else if (line.starts_with(device_start)) {
      names.device = line.substr(device_start.size());
    } else if (line[0] != '\t') {
      break;
    }
  }
  return names;
}

}  // namespace

std::string PciDeviceName(const std::string& address) {
  return "pci-" + absl::StrReplaceAll(address, {{":", "-"}, {".", "-"}});
}

PciFunction ReadPciFunction(const Sysfs& sysfs, const std::string& address) {
  if (!IsPciAddress(address)) return {};
  return {.vendor_id = ReadId(sysfs, PciPath(address, "vendor")),
          .device_id = ReadId(sysfs, PciPath(address, "device")),
          .subsystem_id = ReadId(sysfs, PciPath(address, "subsystem_device")),
          .driver = sysfs.LinkTargetName(PciPath(address, "driver")),
          .parent = sysfs.LinkTargetName(PciPath(address, "physfn")),
          .total_vfs = ReadCount(sysfs, PciPath(address, "sriov_totalvfs")),
          .active_vfs = ReadCount(sysfs, PciPath(address, "sriov_numvfs"))};
}

PciNames::Names PciNames::Find(const std::string& vendor_id,
                               const std::string& device_id) const {
  if (vendor_id.empty()) return {};
  absl::MutexLock lock(&mutex_);
  auto [answer, is_new] = answers_.try_emplace(vendor_id + device_id);
  for (size_t i = 0; is_new && i < files_.size(); ++i) {
    std::ifstream file(files_[i]);
    if (!file) continue;
    answer->second = Search(&file, vendor_id, device_id);
    break;
  }
  return answer->second;
}

}  // namespace drawbridge
