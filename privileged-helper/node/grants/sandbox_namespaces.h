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

// FailedPrecondition for a pod on the node's network, which can be given an
// RDMA device but no link.
absl::StatusOr<NetNamespace> OpenSandbox(const v1::GrantRecord& record,
                                         const v1::Sandbox& sandbox);

// The record's namespace, unless its path has gone or now means another.
absl::StatusOr<std::optional<NetNamespace>> ReopenSandbox(
    const v1::GrantRecord& record);

// The inodes of the grants' sandboxes that still have their paths. A path,
// unlike an inode, does not pass to another sandbox.
absl::StatusOr<std::set<uint64_t>> LivingNamespaces(
    const GrantJournal& journal);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_GRANTS_SANDBOX_NAMESPACES_H_
