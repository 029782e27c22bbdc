// Finds this network namespace's devices. A scan only reads, and needs no root.

#ifndef DRAWBRIDGE_INVENTORY_SCAN_H_
#define DRAWBRIDGE_INVENTORY_SCAN_H_

#include <vector>

#include "absl/status/statusor.h"
#include "base/sysfs.h"
#include "inventory/routed_links.h"
#include "inventory/scan_facts.h"
#include "proto/device.pb.h"

namespace drawbridge {

// Every device, sorted by id. The link and the RDMA port at one place in sysfs
// are one device.
absl::StatusOr<std::vector<v1::NetDevice>> ScanDevices(
    const ScanOptions& options);

// As above, but without reading the routes, of which there can be very many.
absl::StatusOr<std::vector<v1::NetDevice>> ScanDevices(
    const ScanOptions& options, const RoutedLinks& routed);

// The devices of a scan whose netlink `facts` are given. Reads only sysfs.
std::vector<v1::NetDevice> DescribeDevices(const ScanFacts& facts,
                                           const ScanOptions& options);

// Whether a scanned device has changed in a way that the kernel sends no event
// for: its virtual functions, its port's state, or the kernel's own use of it.
bool HasChangedSilently(const Sysfs& sysfs, const v1::NetDevice& device);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_SCAN_H_
