#include "inventory/scan_facts.h"

#include <filesystem>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "proto/device.pb.h"

namespace drawbridge {

void PlaceDevice(std::filesystem::path parent, const std::string& port,
                 v1::NetDevice* device) {
  // A virtio device stands for its PCI function, under a number that a reset
  // changes. Other devices, such as a USB adapter, are not their PCI parent.
  if (parent.filename().string().starts_with("virtio"))
    parent = parent.parent_path();
  device->set_port(Printable(port));
  device->set_hardware_path(
      Printable(absl::StrCat(parent.string(), "#", port)));
  if (!IsPciAddress(parent.filename().string())) return;
  device->set_pci_address(parent.filename());
  device->set_id(absl::StrCat("pci/", device->pci_address(),
                              port.empty() ? "" : "/", device->port()));
}

}  // namespace drawbridge
