#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_METADATA_FILES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_METADATA_FILES_H_

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/problems.h"

namespace drawbridge {

inline constexpr char kMetadataMountFolder[] =
    "/var/run/kubernetes.io/dra-device-attributes";

void CheckMetadataFiles(const v1::GrantRequest& request, Problems* problems);

// The device metadata files of grants, which their CDI specs mount. The helper
// writes them, since a path that the agent could change would let it mount any
// file of the node.
class MetadataFiles {
 public:
  explicit MetadataFiles(std::string folder) : folder_(std::move(folder)) {}

  std::string PathOf(const v1::GrantRecord& record, int number) const;

  // Rewrites the files in place, so that a running container sees the change.
  absl::Status Write(const v1::GrantRecord& record) const;
  absl::Status Remove(const v1::GrantRecord& record) const;

 private:
  const std::string folder_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_METADATA_FILES_H_
