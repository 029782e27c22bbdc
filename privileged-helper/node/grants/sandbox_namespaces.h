#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_SANDBOX_NAMESPACES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_SANDBOX_NAMESPACES_H_

#include <cstdint>
#include <optional>
#include <set>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/node/grants/grant_journal.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// What opening a sandbox's network namespace has found.
struct OpenedSandbox {
  // Unset if the sandbox has stopped, or is refused.
  std::optional<NetNamespace> pod;
  // Why the grant cannot be attached to a sandbox that runs.
  absl::Status refusal;
  // Why the sandbox is taken for stopped.
  absl::Status why_stopped;
};

// Fails only where another try may succeed.
absl::StatusOr<OpenedSandbox> OpenSandbox(const v1::GrantRecord& record,
                                          const v1::Sandbox& sandbox);

// The recorded sandbox's namespace, unless its path is gone or means another.
absl::StatusOr<std::optional<NetNamespace>> ReopenSandbox(
    const v1::GrantRecord& record);

// The namespace inodes of the grants' sandboxes whose paths still exist. A
// path, unlike an inode, does not pass to another sandbox.
absl::StatusOr<std::set<uint64_t>> LivingNamespaces(
    const GrantJournal& journal);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_SANDBOX_NAMESPACES_H_
