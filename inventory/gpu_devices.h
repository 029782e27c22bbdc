// Finds GPUs and accelerators from sysfs and procfs. `root` holds the "sys" and
// "proc" folders; empty means this machine.

#ifndef DRAWBRIDGE_INVENTORY_GPU_DEVICES_H_
#define DRAWBRIDGE_INVENTORY_GPU_DEVICES_H_

#include <string>
#include <vector>

#include "inventory/device_nodes.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// Every GPU, sorted by id. The scan can wake a sleeping NVIDIA GPU.
std::vector<v1::Gpu> ScanGpus(const std::string& root);

// A text that changes whenever a GPU comes or goes. Wakes no GPU.
std::string GpuFingerprint(const std::string& root);

// Sets `shares`, and says why the GPU is withheld, if it is. A node that is
// only missing withholds nothing, since NVIDIA's appear on first use. Device
// nodes are not checked if `nodes` is null.
void ApplyGpuRules(const v1::GpuConfig& config, const DeviceNodes* nodes,
                   v1::Gpu* device);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_GPU_DEVICES_H_
