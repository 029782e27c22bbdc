#include "rules/flat_device.h"

#include <algorithm>

#include "glog/logging.h"
#include "proto/device.pb.h"
#include "proto/flat_device.pb.h"
#include "proto/helper.pb.h"

namespace drawbridge {
namespace {

// Converts between messages that give their fields the same numbers.
template <typename To, typename From>
To Recode(const From& from) {
  To to;
  CHECK(to.ParseFromString(from.SerializeAsString()));
  return to;
}

// The fields of a Gpu that a FlatDevice keeps outside it.
template <typename From, typename To>
void CopyOuterFields(const From& from, To* to) {
  to->set_id(from.id());
  to->set_pci_address(from.pci_address());
  to->set_pci_id(from.pci_id());
  to->set_driver(from.driver());
  to->set_withheld(from.withheld());
  to->set_shares(from.shares());
  to->set_missing(from.missing());
}

v1::FlatDevice FlattenGpu(const v1::Gpu& gpu) {
  v1::FlatDevice flat;
  *flat.mutable_gpu() = gpu;
  CopyOuterFields(gpu, &flat);
  CopyOuterFields(v1::FlatDevice(), flat.mutable_gpu());
  return flat;
}

v1::Gpu UnflattenGpu(const v1::FlatDevice& flat) {
  v1::Gpu gpu = flat.gpu();
  CopyOuterFields(flat, &gpu);
  return gpu;
}

}  // namespace

v1::DeviceList Flatten(const v1::Inventory& inventory) {
  auto list = Recode<v1::DeviceList>(inventory.net());
  for (const v1::Gpu& gpu : inventory.gpus())
    *list.add_devices() = FlattenGpu(gpu);
  v1::FlatDevice* cpus = list.add_devices();
  cpus->set_id("cpus");
  *cpus->mutable_cpu_pool() = inventory.cpus();
  cpus->mutable_withheld()->swap(*cpus->mutable_cpu_pool()->mutable_withheld());
  v1::FlatDevice* nodes = list.add_devices();
  nodes->set_id("nodes");
  *nodes->mutable_node_pool() = inventory.nodes();
  std::sort(list.mutable_devices()->pointer_begin(),
            list.mutable_devices()->pointer_end(),
            [](const v1::FlatDevice* a, const v1::FlatDevice* b) {
              return a->id() < b->id();
            });
  return list;
}

v1::Inventory Unflatten(const v1::DeviceList& list) {
  v1::Inventory inventory;
  inventory.mutable_net()->set_host_is_away(list.host_is_away());
  for (const v1::FlatDevice& flat : list.devices()) {
    switch (flat.family_case()) {
      case v1::FlatDevice::FAMILY_NOT_SET:
        *inventory.mutable_net()->add_devices() = Recode<v1::NetDevice>(flat);
        break;
      case v1::FlatDevice::kCpuPool:
        *inventory.mutable_cpus() = flat.cpu_pool();
        inventory.mutable_cpus()->set_withheld(flat.withheld());
        break;
      case v1::FlatDevice::kGpu:
        *inventory.add_gpus() = UnflattenGpu(flat);
        break;
      case v1::FlatDevice::kNodePool:
        *inventory.mutable_nodes() = flat.node_pool();
    }
  }
  return inventory;
}

v1::FlatDevice Flatten(const v1::Device& device) {
  if (device.has_net()) return Recode<v1::FlatDevice>(device.net());
  if (device.has_gpu()) return FlattenGpu(device.gpu());
  v1::FlatDevice flat;
  flat.set_hardware_path(device.hardware());
  return flat;
}

v1::Device Unflatten(const v1::FlatDevice& flat, v1::Family family,
                     const v1::DeviceGrant& asked) {
  v1::Device device;
  if (family == v1::FAMILY_NET)
    *device.mutable_net() = Recode<v1::NetDevice>(flat);
  if (family == v1::FAMILY_CPU) *device.mutable_cpus() = asked.cpu();
  if (family == v1::FAMILY_GPU) *device.mutable_gpu() = UnflattenGpu(flat);
  if (family == v1::FAMILY_DEV) device.set_hardware(flat.hardware_path());
  return device;
}

}  // namespace drawbridge
