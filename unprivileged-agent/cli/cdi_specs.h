// Vendors' CDI specs, and the files of the host that they name.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CDI_SPECS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CDI_SPECS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// Where runtimes read specs. Later folders win.
inline std::vector<std::string> DefaultCdiFolders() {
  return {"/etc/cdi", "/run/cdi"};
}

struct CdiSpec {
  std::string file;
  // Every scalar is a string.
  absl::StatusOr<Json> contents;
};

// All but Drawbridge's own.
std::vector<CdiSpec> ReadCdiSpecs(const std::vector<std::string>& folders);

// Of a device that several valid specs have, only the last keeps its entry. A
// spec that is left with none is dropped.
std::vector<CdiSpec> WithoutOverriddenDevices(std::vector<CdiSpec> specs);

// Fails if a file that `spec` mounts, or runs as a hook, is not there.
absl::Status CheckCdiFiles(Json spec);

struct RelocatedCdiSpec {
  Json contents;
  // The paths of this host that the node needs, and whether each is written to.
  std::map<std::string, bool> binds;
};

// `spec` for a rootless node that has this host's files below `prefix`. It
// names none of the host's user and group ids, which the node may not map, and
// no socket.
absl::StatusOr<RelocatedCdiSpec> RelocateCdiSpec(const Json& spec,
                                                 const std::string& prefix);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CDI_SPECS_H_
