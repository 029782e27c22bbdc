#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_SANDBOX_NAMESPACES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_SANDBOX_NAMESPACES_H_

#include <cstdint>
#include <optional>
#include <set>

#include "absl/status/statusor.h"
#include "inventory/netlink/net_namespace.h"
#include "privileged-helper/node/grants/grant_journal.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// Opens the sandbox's network namespace. FailedPrecondition if the grant has a
// link and the pod is on the node's network, where it can have only RDMA.
absl::StatusOr<NetNamespace> OpenSandbox(const v1::GrantRecord& record,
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
