#ifndef DRAWBRIDGE_INVENTORY_SCAN_FACTS_H_
#define DRAWBRIDGE_INVENTORY_SCAN_FACTS_H_

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/addresses.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "proto/device.pb.h"

namespace drawbridge {

struct ScanOptions {
  v1::NetDevice::Origin origin = v1::NetDevice::NODE;
  // Must have been mounted from the namespace that is scanned.
  Sysfs sysfs = Sysfs();
  // Links that hold one of these count as uplinks, with or without a route.
  std::vector<IpPrefix> node_addresses;
};

// What netlink knows. Links are referred to by index.
struct ScanFacts {
  std::vector<v1::Link> links;
  std::set<int> default_route_links;
  std::set<int> multipath_links;
  // Links on which a software RDMA device rests.
  std::set<int> rdma_bases;
  bool rdma_is_exclusive = false;
  // The kernel module that uses each RDMA device, by the device's name.
  std::map<std::string, std::string> rdma_kernel_users;
};

// Records that `device` is port `port` of the hardware in the sysfs folder
// `parent`. The first port is "".
void PlaceDevice(std::filesystem::path parent, const std::string& port,
                 v1::NetDevice* device);

// Fills in the ids and the driver of a device that is a PCI function.
template <typename NetDeviceOrGpu>
void AddPciFacts(const Sysfs& sysfs, NetDeviceOrGpu* device) {
  const std::string& address = device->pci_address();
  if (address.empty()) return;
  device->set_pci_id(Printable(absl::StrReplaceAll(
      absl::StrCat(sysfs.Read(PciPath(address, "vendor")), ":",
                   sysfs.Read(PciPath(address, "device"))),
      {{"0x", ""}})));
  device->set_driver(
      Printable(sysfs.LinkTargetName(PciPath(address, "driver"))));
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_SCAN_FACTS_H_
