#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_NODE_COPIES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_NODE_COPIES_H_

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// Device nodes for pods with `hostUsers: false`. In a user namespace, the
// runtime mounts the node's own device node, whose owner and group such a pod
// can never be. So the pod gets a copy that anyone may open, from a folder that
// only root can enter.
class NodeCopies {
 public:
  // With an empty `folder`, no copies are made.
  explicit NodeCopies(std::string folder) : folder_(std::move(folder)) {}

  // Makes the folder, before the helper is confined to it.
  static absl::Status MakeFolder(const std::string& folder);

  bool IsNeeded(const v1::GrantRecord& record,
                const std::string& node_path) const;

  // The copy, to be mounted at the node's path.
  std::string OpenPath(const v1::GrantRecord& record,
                       const v1::DeviceNode& node) const;

  // A second copy, which nobody may open. The spec lists it as the container's
  // device, for the device cgroup's sake: the runtime mounts listed devices
  // last, and the real node would hide the open copy.
  std::string ClosedPath(const v1::GrantRecord& record,
                         const v1::DeviceNode& node) const;

  absl::Status Make(const v1::GrantRecord& record) const;
  absl::Status Remove(const std::string& grant_name) const;

 private:
  const std::string folder_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_NODE_COPIES_H_
