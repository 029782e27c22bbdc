#ifndef DRAWBRIDGE_INVENTORY_DEVICE_NODES_H_
#define DRAWBRIDGE_INVENTORY_DEVICE_NODES_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/sysfs.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

std::string RdmaNodePath(const std::string& name);

// Whether a device cgroup, such as a batch job's, keeps the device node from
// this process and from every pod of its node.
bool IsDeniedToJob(const std::string& path);

// Finds the device nodes that a container needs, as this process sees them.
class DeviceNodes {
 public:
  // `root` holds the "dev" folder; empty means this machine. The paths that are
  // returned never include it.
  DeviceNodes(Sysfs sysfs, std::string root)
      : sysfs_(std::move(sysfs)), root_(std::move(root)) {}

  // Fails unless `path` is a character device this user may read and write.
  absl::StatusOr<v1::DeviceNode> Find(const std::string& path) const;

  // The port's verbs node; the management nodes that `asked` wants; and those
  // of rdma_cm and `extra` that can be used. A folder in `extra` stands for its
  // nodes, never for any RDMA device's own.
  absl::StatusOr<std::vector<v1::DeviceNode>> ForRdma(
      const v1::Rdma& rdma, const v1::NetSettings::RdmaSettings& asked,
      const google::protobuf::RepeatedPtrField<std::string>& extra) const;

 private:
  std::vector<std::string> Expand(const std::string& path) const;

  Sysfs sysfs_;
  std::string root_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_DEVICE_NODES_H_
