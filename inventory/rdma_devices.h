#ifndef DRAWBRIDGE_INVENTORY_RDMA_DEVICES_H_
#define DRAWBRIDGE_INVENTORY_RDMA_DEVICES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "base/sysfs.h"
#include "inventory/scan_facts.h"
#include "proto/device.pb.h"

namespace drawbridge {

inline constexpr char kRdmaNodeFolder[] = "/dev/infiniband";

// A device for each port of each RDMA device in sysfs. In exclusive mode, where
// the ports can only move together, only the first port gets one.
std::vector<v1::NetDevice> DescribeRdmaPorts(const ScanFacts& facts,
                                             const ScanOptions& options);

// "ACTIVE", "DOWN" and so on.
std::string ReadPortState(const Sysfs& sysfs, const std::string& name,
                          uint32_t port);

// Whether the kernel can take the RDMA device from programs that have it open.
// If not, the kernel refuses a move, and a reset waits for those programs.
bool CanEndRdmaUse(const Sysfs& sysfs, const v1::NetDevice& device);

// Whether the device `name` is made in software, on top of a link.
bool IsSoftwareRdma(const Sysfs& sysfs, const std::string& name);

// The nodes of the RDMA device `name` that start with `kind`: "uverbs", "umad"
// or "issm". Port 0 means every port. This sees into every namespace.
std::vector<std::string> RdmaNodeNames(const Sysfs& sysfs,
                                       const std::string& name,
                                       absl::string_view kind, uint32_t port);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_RDMA_DEVICES_H_
