#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_CONTAINER_EDITS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_CONTAINER_EDITS_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "proto/cdi.pb.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/net_settings.pb.h"
#include "proto/nri.pb.h"

namespace drawbridge {

// Readable and writable by whoever the container runs as.
inline constexpr uint32_t kDeviceNodeMode = 0666;

// Gathers, over all its claims, what one container is told and given beyond
// CDI.
class ContainerEdits {
 public:
  void Add(const v1::Attachment& attachment, const v1::NetSettings& settings);

  // Adds device nodes, for a container that does not get them through CDI.
  void AddNodes(const cdi::ContainerEdits& edits);

  // Adds mounts that replace CDI's mounts at the same paths.
  void AddMounts(const cdi::ContainerEdits& edits);

  // Leaves alone any variable that the container sets itself.
  nri::Adjustment ToAdjustment(const nri::Container& container) const;

 private:
  std::set<std::string> links_;
  std::set<std::string> rdma_devices_;
  std::set<std::string> rdma_ports_;
  std::set<std::string> asked_variables_;
  // Both maps are keyed by the path in the container.
  std::map<std::string, cdi::DeviceNode> nodes_;
  std::map<std::string, cdi::Mount> mounts_;
};

// The device and its port, such as "mlx5_0:1".
std::string RdmaPortName(const v1::Rdma& rdma);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_CONTAINER_EDITS_H_
